//! Turns TypeScript into JavaScript by blanking out its types, so that lines keep their numbers.
//!
//! Enums and parameter properties are rewritten in place. As `tsc` does, an import that is used
//! only as a type is dropped.

use std::collections::BTreeSet;

use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType, Span};

const MODIFIERS: [&str; 6] = ["public", "private", "protected", "readonly", "override", "abstract"];

/// Parses a script or a module. The error names the line.
pub(crate) fn parse<'a>(
    allocator: &'a Allocator,
    source: &'a str,
    typescript: bool,
) -> Result<Program<'a>, String> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let attempt = |kind: SourceType| {
        let parsed =
            Parser::new(allocator, source, kind.with_typescript(typescript)).with_options(options).parse();
        let Some(error) = parsed.diagnostics.iter().next() else { return Ok(parsed.program) };
        let offset = error.labels.iter().next().map_or(0, |label| label.offset() as usize);
        Err(format!(
            "line {}: {}",
            source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1,
            error.message
        ))
    };
    attempt(SourceType::mjs()).or_else(|problem| attempt(SourceType::cjs()).map_err(|_| problem))
}

pub(crate) fn strip(source: &str) -> Result<String, String> {
    let allocator = Allocator::default();
    let program = parse(&allocator, source, true)?;
    let mut stripper = Stripper { source, ..Stripper::default() };
    stripper.visit_program(&program);
    program.body.iter().for_each(|statement| stripper.trim_specifiers(statement));
    if let Some(feature) = stripper.unsupported {
        return Err(format!("TypeScript {feature} are not supported in this sandbox"));
    }
    stripper.edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut out, mut copied) = (String::with_capacity(source.len()), 0);
    for (span, text) in stripper.edits {
        let (start, end) = ((span.start as usize).max(copied), (span.end as usize).max(copied));
        out.extend([&source[copied..start], &text]);
        out.extend(
            source[start..end].chars().skip(text.len().min(1)).map(|c| if c == '\n' { c } else { ' ' }),
        );
        copied = end;
    }
    Ok(out + &source[copied..])
}

#[derive(Default)]
struct Stripper<'a> {
    source: &'a str,
    /// What to blank out, and what to put in front of the blanks.
    edits: Vec<(Span, String)>,
    /// The names used as values.
    values: BTreeSet<&'a str>,
    types: BTreeSet<&'a str>,
    unsupported: Option<&'static str>,
}

impl<'a> Stripper<'a> {
    fn replace(&mut self, start: u32, end: u32, text: impl Into<String>) {
        self.edits.push((Span::new(start, end), text.into()));
    }

    fn blank(&mut self, span: Span) {
        self.replace(span.start, span.end, "");
    }

    /// Blanks the first `mark`, such as the `?` of an optional name, from an offset on.
    fn blank_next(&mut self, from: u32, mark: &str) {
        let start = from + self.source[from as usize..].find(mark).unwrap_or(0) as u32;
        self.replace(start, start + mark.len() as u32, "");
    }

    fn blank_modifiers(&mut self, start: u32, end: u32) {
        let words = Span::new(start, end).source_text(self.source).split_whitespace();
        words.filter(|word| MODIFIERS.contains(word)).for_each(|word| self.blank_next(start, word));
    }

    /// Whether a declaration leaves nothing to run.
    fn is_type_only(&mut self, declaration: &Declaration<'a>) -> bool {
        let erased = match declaration {
            Declaration::TSTypeAliasDeclaration(alias) => self.types.insert(alias.id.name.as_str()) | true,
            Declaration::TSInterfaceDeclaration(interface) => {
                self.types.insert(interface.id.name.as_str()) | true
            }
            Declaration::FunctionDeclaration(function) => function.body.is_none(),
            Declaration::TSImportEqualsDeclaration(import) => import.import_kind.is_type(),
            Declaration::TSNamespaceDeclaration(namespace) => match &namespace.body {
                TSNamespaceDeclarationBody::TSModuleBlock(block) => {
                    block.body.iter().all(|statement| self.is_erased(statement))
                }
                _ => false,
            },
            _ => false,
        };
        erased || declaration.declare()
    }

    fn is_erased(&mut self, statement: &Statement<'a>) -> bool {
        match statement {
            Statement::ExportDeclaration(export) => self.is_type_only(&export.declaration),
            Statement::ImportDeclaration(import) => import.import_kind.is_type(),
            Statement::ExportNamedDeclaration(export) => export.export_kind.is_type(),
            Statement::ExportFromDeclaration(export) => export.export_kind.is_type(),
            Statement::ExportAllDeclaration(export) => export.export_kind.is_type(),
            Statement::ExportDefaultDeclaration(export) => match &export.declaration {
                ExportDefaultDeclarationKind::FunctionDeclaration(function) => function.body.is_none(),
                other => matches!(other, ExportDefaultDeclarationKind::TSInterfaceDeclaration(_)),
            },
            _ => statement.as_declaration().is_some_and(|declaration| self.is_type_only(declaration)),
        }
    }

    /// Blanks a list's item and the comma after it.
    fn blank_item(&mut self, span: Span) {
        self.blank(span);
        if self.source[span.end as usize..].trim_start().starts_with(',') {
            self.blank_next(span.end, ",");
        }
    }

    /// Drops the types from a list of imports or exports, once all uses are known.
    fn trim_specifiers(&mut self, statement: &Statement<'a>) {
        let unused: Vec<Span> = match statement {
            _ if self.is_erased(statement) => return,
            Statement::ImportDeclaration(import) => {
                let Some(specifiers) = &import.specifiers else { return };
                let unused: Vec<_> = specifiers
                    .iter()
                    .filter(|specifier| !self.values.contains(specifier.local().name.as_str()))
                    .collect();
                if unused.len() == specifiers.len() {
                    return self.replace(import.span.start, import.span.end, ";");
                }
                let namespace = |specifier: &&ImportDeclarationSpecifier| {
                    matches!(specifier, ImportDeclarationSpecifier::ImportNamespaceSpecifier(_))
                };
                unused.into_iter().filter(|specifier| !namespace(specifier)).map(GetSpan::span).collect()
            }
            Statement::ExportNamedDeclaration(export) => {
                let is_type = |specifier: &&ExportSpecifier| {
                    specifier.export_kind.is_type() || self.types.contains(specifier.local.name().as_str())
                };
                export.specifiers.iter().filter(is_type).map(GetSpan::span).collect()
            }
            Statement::ExportFromDeclaration(export) => export
                .specifiers
                .iter()
                .filter(|specifier| specifier.export_kind.is_type())
                .map(GetSpan::span)
                .collect(),
            _ => return,
        };
        unused.into_iter().for_each(|span| self.blank_item(span));
    }

    /// Assigns `constructor(private x)` to `this.x`, after the call of `super` if there is one.
    fn assign_parameter_properties(&mut self, constructor: &Function<'a>) {
        let Some(body) = &constructor.body else { return };
        let properties = constructor
            .params
            .items
            .iter()
            .filter(|parameter| parameter.accessibility.is_some() || parameter.readonly);
        let names = properties.filter_map(|parameter| parameter.pattern.get_identifier_name());
        let assignments: String = names.map(|name| format!(";this.{name} = {name};")).collect();
        let after_super = body.statements.iter().find_map(|statement| match statement {
            Statement::ExpressionStatement(call) if call.expression.is_super_call_expression() => {
                Some(call.span.end)
            }
            _ => None,
        });
        let at = after_super.unwrap_or(body.span.start + 1);
        self.replace(at, at, assignments);
    }
}

impl<'a> Visit<'a> for Stripper<'a> {
    fn visit_identifier_reference(&mut self, identifier: &IdentifierReference<'a>) {
        self.values.insert(identifier.name.as_str());
    }

    fn visit_export_specifier(&mut self, specifier: &ExportSpecifier<'a>) {
        self.values.extend((!specifier.export_kind.is_type()).then(|| specifier.local.name().as_str()));
    }

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        if self.is_erased(statement) {
            self.replace(statement.span().start, statement.span().end, ";")
        } else {
            walk::walk_statement(self, statement)
        }
    }

    fn visit_ts_type_annotation(&mut self, annotation: &TSTypeAnnotation<'a>) {
        self.blank(annotation.span);
    }

    fn visit_ts_type_parameter_declaration(&mut self, parameters: &TSTypeParameterDeclaration<'a>) {
        self.blank(parameters.span);
    }

    fn visit_ts_type_parameter_instantiation(&mut self, arguments: &TSTypeParameterInstantiation<'a>) {
        self.blank(arguments.span);
    }

    fn visit_ts_this_parameter(&mut self, parameter: &TSThisParameter<'a>) {
        self.blank_item(parameter.span);
    }

    fn visit_ts_as_expression(&mut self, cast: &TSAsExpression<'a>) {
        self.visit_expression(&cast.expression);
        self.replace(cast.expression.span().end, cast.span.end, "");
    }

    fn visit_ts_satisfies_expression(&mut self, check: &TSSatisfiesExpression<'a>) {
        self.visit_expression(&check.expression);
        self.replace(check.expression.span().end, check.span.end, "");
    }

    fn visit_ts_non_null_expression(&mut self, assertion: &TSNonNullExpression<'a>) {
        self.visit_expression(&assertion.expression);
        self.replace(assertion.span.end - 1, assertion.span.end, "");
    }

    fn visit_ts_type_assertion(&mut self, cast: &TSTypeAssertion<'a>) {
        self.replace(cast.span.start, cast.expression.span().start, "");
        self.visit_expression(&cast.expression);
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        // No line may end between `)` and `=>`, so the parenthesis moves past the return type.
        if let Some(annotation) = arrow
            .return_type
            .as_ref()
            .filter(|annotation| annotation.span.source_text(self.source).contains('\n'))
        {
            self.replace(arrow.params.span.end - 1, arrow.params.span.end, "");
            self.replace(annotation.span.end, annotation.span.end, ")");
        }
        walk::walk_arrow_function_expression(self, arrow);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        if declarator.definite {
            self.blank_next(declarator.id.span().start, "!");
        }
        walk::walk_variable_declarator(self, declarator);
    }

    fn visit_formal_parameter(&mut self, parameter: &FormalParameter<'a>) {
        self.blank_modifiers(parameter.span.start, parameter.pattern.span().start);
        if parameter.optional {
            self.blank_next(parameter.pattern.span().start, "?");
        }
        walk::walk_formal_parameter(self, parameter);
    }

    fn visit_class(&mut self, class: &Class<'a>) {
        if class.r#abstract {
            self.blank_next(class.span.start, "abstract");
        }
        if let Some(first) = class.implements.first() {
            let keyword = self.source[..first.span.start as usize].rfind("implements").unwrap_or(0);
            self.replace(keyword as u32, class.body.span.start, "");
        }
        walk::walk_class(self, class);
    }

    fn visit_ts_class_implements(&mut self, _: &TSClassImplements<'a>) {}

    fn visit_class_element(&mut self, element: &ClassElement<'a>) {
        let (key, mark) = match element {
            ClassElement::MethodDefinition(method) if method.value.body.is_some() => {
                self.assign_parameter_properties(&method.value);
                (method.key.span(), method.optional.then_some("?"))
            }
            ClassElement::PropertyDefinition(property)
                if !property.declare && property.r#type == PropertyDefinitionType::PropertyDefinition =>
            {
                // Without its type, a property could run on into the next line.
                self.replace(property.span.end, property.span.end, ";");
                (property.key.span(), property.optional.then_some("?").or(property.definite.then_some("!")))
            }
            ClassElement::StaticBlock(_) | ClassElement::AccessorProperty(_) => {
                return walk::walk_class_element(self, element);
            }
            _ => return self.blank(element.span()),
        };
        self.blank_modifiers(element.span().start, key.start);
        mark.inspect(|mark| self.blank_next(key.end, mark));
        walk::walk_class_element(self, element);
    }

    fn visit_ts_enum_declaration(&mut self, declaration: &TSEnumDeclaration<'a>) {
        let name = &declaration.id.name;
        let mut text = format!("var {name} = (({name}) => {{ let $value = -1;");
        for member in &declaration.body.members {
            let key = member.id.static_name().as_str().unwrap_or_default();
            let value = member
                .initializer
                .as_ref()
                .map_or("$value + 1", |value| value.span().source_text(self.source));
            text += &format!(
                " {name}[{key:?}] = $value = {value}; if (typeof $value !== 'string') {name}[$value] = {key:?};"
            );
            // A later member may refer to this one by its bare name.
            if key != name.as_str()
                && key.starts_with(char::is_uppercase)
                && key.chars().all(|c| c.is_alphanumeric() || c == '_')
            {
                text += &format!(" const {key} = $value;");
            }
            member.initializer.iter().for_each(|value| self.visit_expression(value));
        }
        self.replace(
            declaration.span.start,
            declaration.span.end,
            text + &format!(" return {name}; }})({name} ?? {{}});"),
        );
    }

    fn visit_ts_namespace_declaration(&mut self, _: &TSNamespaceDeclaration<'a>) {
        self.unsupported = Some("namespaces that hold values");
    }

    fn visit_ts_import_equals_declaration(&mut self, import: &TSImportEqualsDeclaration<'a>) {
        self.replace(import.span.start, import.id.span.start, "const");
    }

    fn visit_ts_export_assignment(&mut self, export: &TSExportAssignment<'a>) {
        self.replace(export.span.start, export.expression.span().start, "module.exports =");
        self.visit_expression(&export.expression);
    }

    fn visit_decorator(&mut self, _: &Decorator<'a>) {
        self.unsupported = Some("decorators");
    }
}
