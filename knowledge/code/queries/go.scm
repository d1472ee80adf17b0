(package_clause (package_identifier) @package)
(function_declaration name: (_) @name) @definition.function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @definition.method
(method_declaration receiver: (parameter_list (parameter_declaration name: (_) @self)))
(type_spec name: (_) @name) @definition.type
[(func_literal) (block) (if_statement) (for_statement) (function_type) (method_elem) (expression_switch_statement)
 (type_switch_statement) (expression_case) (type_case) (communication_case) (default_case)] @scope

(parameter_declaration name: (_) @local)
(variadic_parameter_declaration name: (_) @local)
(short_var_declaration left: (_) @local) @after
(range_clause left: (_) @local) @after
(receive_statement left: (_) @local) @after
(type_switch_statement alias: (_) @local)
(var_spec (identifier) @local . [type: (_) value: (_) ","]) @after

(import_spec !name path: (_) @module @alias)
(import_spec name: (package_identifier) @alias path: (_) @module)
(import_spec name: (dot) path: (_) @module)

(call_expression function: (_) @call)
; The grammar cannot tell F[T](x) from a conversion.
(type_conversion_expression type: (generic_type) @call)
