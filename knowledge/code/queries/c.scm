(function_definition declarator: (_) @name) @definition.function
(function_definition (storage_class_specifier) @_class declarator: (_) @static (#eq? @_class "static"))
(preproc_function_def name: (_) @name) @definition.macro
[(compound_statement) (for_statement) (declaration) (field_declaration) (type_definition)] @scope

(parameter_declaration declarator: (_) @local)
(declaration declarator: (_) @declared)

(preproc_include path: (_) @module)

(call_expression function: (_) @call)
