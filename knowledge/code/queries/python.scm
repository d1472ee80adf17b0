(function_definition name: (identifier) @name) @definition.function
(class_definition name: (identifier) @name) @definition.class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript) (call)] @base))
[(lambda) (list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @scope

(parameters . [(identifier) @self (typed_parameter (identifier) @self)])
[(parameters) (lambda_parameters) (as_pattern_target)] @local
(case_clause (case_pattern) @local)
(assignment left: (_) @local)
(for_statement left: (_) @local)
(for_in_clause left: (_) @local)
(named_expression name: (_) @local.hoisted)
(global_statement) @local.global
(assignment left: (attribute object: (identifier) attribute: (identifier)) @field)

(import_statement name: (dotted_name . (identifier) @alias @module))
(import_statement name: (aliased_import name: (_) @module alias: (_) @alias))
(import_from_statement module_name: (_) @module name: (dotted_name) @imported @alias)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @imported alias: (_) @alias))
(import_from_statement module_name: (_) @module (wildcard_import))

(call function: (_) @call)
(decorator [(identifier) (attribute)] @call)
