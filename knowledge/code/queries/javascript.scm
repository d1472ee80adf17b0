; TypeScript uses this file too.
(function_declaration name: (_) @name) @definition.function
(generator_function_declaration name: (_) @name) @definition.function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression)]) @definition.function
(class_declaration name: (_) @name) @definition.class
(variable_declarator name: (identifier) @name value: (class)) @definition.class
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @definition.method
(class_body (_ [(property_identifier) (private_property_identifier)] @name value: (arrow_function)) @definition.method)
(pair key: (property_identifier) @name value: [(arrow_function) (function_expression)]) @definition.method
(assignment_expression
  left: (member_expression property: (_) @name) right: [(arrow_function) (function_expression)]) @definition.method
(class_heritage (_) @base)

[(arrow_function) (function_expression) (generator_function) (class)] @scope.function
[(statement_block) (for_statement) (for_in_statement) (catch_clause) (object)] @scope
[(function_expression) (function_declaration) (generator_function) (generator_function_declaration) (class)] @this
(object (method_definition) @this)
; There `this` is the class, which lacks its instances' methods.
(method_definition "static") @this

(formal_parameters) @local
(arrow_function parameter: (_) @local)
(function_expression name: (_) @local)
(catch_clause parameter: (_) @local)
(for_in_statement left: (_) @local)
(lexical_declaration (variable_declarator name: (_) @local))
(variable_declaration (variable_declarator name: (_) @local.hoisted))
(assignment_expression left: (member_expression object: (this)) @field)

(import_statement (import_clause (identifier) @alias @default) source: (_) @module)
(import_statement (import_clause (namespace_import (identifier) @alias)) source: (_) @module)
(import_statement (import_clause (named_imports (import_specifier name: (_) @imported @alias !alias))) source: (_) @module)
(import_statement (import_clause (named_imports (import_specifier name: (_) @imported alias: (_) @alias))) source: (_) @module)
(variable_declarator
  name: [(identifier) @alias
         (object_pattern [(shorthand_property_identifier_pattern) @imported @alias
                          (pair_pattern key: (_) @imported value: (identifier) @alias)])]
  value: (call_expression function: (identifier) @_require arguments: (arguments (string) @module))
  (#eq? @_require "require"))

(export_statement "*" source: (_) @module)
(export_statement (namespace_export (_) @export) source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @imported @export !alias)) source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @imported alias: (_) @export)) source: (_) @module)
(export_statement (export_clause (export_specifier name: (_) @value @export !alias)) !source)
(export_statement (export_clause (export_specifier name: (_) @value alias: (_) @export)) !source)
(export_statement declaration: [(_ name: (_) @value @export) (_ (variable_declarator name: (identifier) @value @export))])
(export_statement "default" @export [declaration: (_ name: (_) @value) value: (identifier) @value])
(assignment_expression left: (_) @_exports
  right: [(identifier) @value @export @default
          (object [(shorthand_property_identifier) @value @export (pair key: (_) @export value: (identifier) @value)])]
  (#eq? @_exports "module.exports"))
(assignment_expression left: (member_expression object: (_) @_exports property: (_) @export) right: (_) @value
  (#any-of? @_exports "exports" "module.exports"))

(call_expression function: (_) @call)
(new_expression constructor: (_) @call)
