(abstract_class_declaration name: (_) @name) @definition.class
(interface_declaration name: (_) @name) @definition.interface
(enum_declaration name: (_) @name) @definition.type
(internal_module name: (identifier) @name) @definition.module
(extends_clause value: (_) @base)
(import_require_clause (identifier) @alias source: (_) @module)
