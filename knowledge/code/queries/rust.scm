(function_item name: (_) @name) @definition.function
[(struct_item name: (_) @name) (enum_item name: (_) @name) (union_item name: (_) @name)] @definition.type
(trait_item name: (_) @name) @definition.interface
(function_signature_item name: (_) @name) @definition.function
(mod_item name: (_) @name body: (_)) @definition.module
(impl_item type: (_) @owner) @scope
[(block) (closure_expression) (match_arm) (for_expression) (if_expression) (while_expression)] @scope

(parameter pattern: (_) @local)
(closure_parameters) @local
(let_declaration pattern: (_) @local) @after
(let_condition pattern: (_) @local) @after
(for_expression pattern: (_) @local value: (_) @after)
(match_pattern) @local
[(const_item name: (_) @local) (static_item name: (_) @local)]

(mod_item name: (_) @module @alias !body)
(use_declaration argument: (_) @use)

(call_expression function: (_) @call)
; A macro's arguments are only tokens.
(token_tree (identifier) @call.loose . (token_tree . "("))
