//! Reads one shared library, as the WebAssembly tool conventions for dynamic linking define it.

use anyhow::{Result, bail};
use std::collections::HashMap;
use wasmparser::{
    ConstExpr, DataKind, Dylink0Subsection, ElementItems, ElementKind, ExternalKind, FuncType, FunctionBody,
    Import, KnownCustom, Name, Parser, Payload, TypeRef,
};

#[derive(Default)]
pub(super) struct Library<'a> {
    pub memory_size: u32,
    pub memory_alignment: u32,
    pub table_size: u32,
    pub types: Vec<FuncType>,
    pub imported_functions: Vec<Import<'a>>,
    pub imported_globals: Vec<Import<'a>>,
    /// The type of every function, imported ones first.
    pub function_types: Vec<u32>,
    pub bodies: Vec<FunctionBody<'a>>,
    pub names: HashMap<u32, &'a str>,
    pub globals: Vec<ConstExpr<'a>>,
    pub exported_functions: Vec<(&'a str, u32)>,
    pub exported_globals: HashMap<&'a str, u32>,
    pub start: Option<u32>,
    pub elements: Vec<(ConstExpr<'a>, Vec<u32>)>,
    pub data: Vec<(ConstExpr<'a>, &'a [u8])>,
    /// The WIT worlds that describe its imports and exports.
    pub component_types: Vec<(&'a str, &'a [u8])>,
}

impl<'a> Library<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut library = Self::default();
        for payload in Parser::new(0).parse_all(bytes) {
            library.read(payload?)?;
        }
        Ok(library)
    }

    pub(super) fn body(&self, function: u32) -> Option<&FunctionBody<'a>> {
        self.bodies.get((function as usize).checked_sub(self.imported_functions.len())?)
    }

    pub(super) fn function(&self, name: &str) -> Option<u32> {
        self.exported_functions.iter().find(|export| export.0 == name).map(|export| export.1)
    }

    fn read(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                self.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?;
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    match import.ty {
                        TypeRef::Func(ty) => {
                            self.function_types.push(ty);
                            self.imported_functions.push(import);
                        }
                        TypeRef::Global(_) => self.imported_globals.push(import),
                        _ => {}
                    }
                }
            }
            Payload::FunctionSection(types) => {
                for ty in types {
                    self.function_types.push(ty?);
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    self.globals.push(global?.init_expr);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        self.exported_functions.push((export.name, export.index));
                    } else if export.kind == ExternalKind::Global {
                        self.exported_globals.insert(export.name, export.index);
                    }
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(elements) => {
                for element in elements {
                    let element = element?;
                    let (ElementKind::Active { offset_expr, .. }, ElementItems::Functions(items)) =
                        (element.kind, element.items)
                    else {
                        bail!("only active segments of functions can be linked");
                    };
                    self.elements.push((offset_expr, items.into_iter().collect::<Result<_, _>>()?));
                }
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let DataKind::Active { offset_expr, .. } = segment.kind else {
                        bail!("only active data segments can be linked");
                    };
                    self.data.push((offset_expr, segment.data));
                }
            }
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::CustomSection(section) if section.name().starts_with("component-type") => {
                self.component_types.push((section.name(), section.data()));
            }
            Payload::CustomSection(section) => self.read_custom(section.as_known())?,
            _ => {}
        }
        Ok(())
    }

    fn read_custom(&mut self, section: KnownCustom<'a>) -> Result<()> {
        match section {
            KnownCustom::Dylink0(subsections) => {
                for subsection in subsections {
                    if let Dylink0Subsection::MemInfo(info) = subsection? {
                        self.memory_size = info.memory_size;
                        self.memory_alignment = 1 << info.memory_alignment;
                        self.table_size = info.table_size;
                    }
                }
            }
            KnownCustom::Name(subsections) => {
                for subsection in subsections {
                    if let Name::Function(names) = subsection? {
                        for naming in names {
                            let naming = naming?;
                            self.names.insert(naming.index, naming.name);
                        }
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
