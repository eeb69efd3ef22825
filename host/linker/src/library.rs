//! Reads one shared library, as the WebAssembly tool conventions for dynamic linking define it.

use crate::error::{Problem, Result, unsupported, within};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use wasmparser::{
    ConstExpr, DataKind, Dylink0Subsection, ElementItems, ElementKind, ExternalKind, FuncType, FunctionBody,
    Import, KnownCustom, Name, Parser, Payload, SymbolFlags, TypeRef, ValType, Validator, WasmFeatures,
};

/// WebAssembly 2.0 and what C compilers add to it. Later proposals bring several memories and references
/// to types, which the linker does not renumber.
pub(super) const ENGINE_FEATURES: WasmFeatures =
    WasmFeatures::WASM2.union(WasmFeatures::EXTENDED_CONST).union(WasmFeatures::TAIL_CALL);
pub(super) const EXTENSION_FEATURES: WasmFeatures =
    ENGINE_FEATURES.union(WasmFeatures::EXCEPTIONS).union(WasmFeatures::LEGACY_EXCEPTIONS);
const MAX_ALIGNMENT_BITS: u32 = 16;

/// After this, every index in the module is in range, so the other steps use them unchecked.
pub(super) fn validate(bytes: &[u8], features: WasmFeatures) -> Result<()> {
    Validator::new_with_features(features).validate_all(bytes)?;
    Ok(())
}

#[derive(Default)]
pub(super) struct Library<'a> {
    is_shared: bool,
    has_table: bool,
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
    /// Imports that it can do without.
    pub weak: HashSet<&'a str>,
    /// See [`crate::Package::prefix`].
    pub prefix: Option<&'a str>,
    pub tag_names: HashMap<u32, &'a str>,
    pub start: Option<u32>,
    pub elements: Vec<(ConstExpr<'a>, Vec<u32>)>,
    pub data: Vec<(ConstExpr<'a>, &'a [u8])>,
    /// The WIT worlds that describe its imports and exports.
    pub component_types: Vec<(&'a str, &'a [u8])>,
}

impl<'a> Library<'a> {
    pub(super) fn parse(bytes: &'a [u8], features: WasmFeatures) -> Result<Self> {
        validate(bytes, features)?;
        let mut library = Self { memory_alignment: 1, ..Self::default() };
        for payload in Parser::new(0).parse_all(bytes) {
            library.read(payload?)?;
        }
        if library.is_shared { Ok(library) } else { Err(Problem::NotShared) }
    }

    pub(super) fn type_of(&self, function: u32) -> &FuncType {
        &self.types[self.function_types[function as usize] as usize]
    }

    pub(super) fn body(&self, function: u32) -> Option<&FunctionBody<'a>> {
        self.bodies.get((function as usize).checked_sub(self.imported_functions.len())?)
    }

    pub(super) fn function(&self, name: &str) -> Option<u32> {
        self.exported_functions.iter().find(|export| export.0 == name).map(|export| export.1)
    }

    pub(super) fn exports(&self, name: &str) -> bool {
        self.function(name).is_some() || self.exported_globals.contains_key(name)
    }

    /// Every name under which it could find a symbol that it needs.
    pub(super) fn wanted(&self) -> impl Iterator<Item = Cow<'a, str>> {
        let names = self.imported_functions.iter().chain(&self.imported_globals).map(|import| import.name);
        let prefixed = |name| self.prefix.map(|prefix| format!("{prefix}{name}").into());
        names
            .filter(|name| !self.weak.contains(name))
            .flat_map(move |name| prefixed(name).into_iter().chain([name.into()]))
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
                        TypeRef::Global(global) if global.content_type == ValType::I32 => {
                            self.imported_globals.push(import)
                        }
                        TypeRef::Tag(_) => {
                            self.tag_names.insert(self.tag_names.len() as u32, import.name);
                        }
                        TypeRef::Memory(_) => {}
                        TypeRef::Table(_) if !self.has_table => self.has_table = true,
                        _ => return unsupported(format!("the import {}.{}", import.module, import.name)),
                    }
                }
            }
            Payload::FunctionSection(types) => {
                for ty in types {
                    self.function_types.push(ty?);
                }
            }
            Payload::MemorySection(_) | Payload::TableSection(_) => {
                return unsupported("a memory or table of the library's own");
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
                    } else if export.kind == ExternalKind::Tag {
                        self.tag_names.insert(export.index, export.name);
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
                        return unsupported("a segment that does not put functions in the table");
                    };
                    self.elements.push((offset_expr, items.into_iter().collect::<Result<_, _>>()?));
                }
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let DataKind::Active { offset_expr, .. } = segment.kind else {
                        return unsupported("a passive data segment");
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
                self.is_shared = true;
                for subsection in subsections {
                    match subsection? {
                        Dylink0Subsection::MemInfo(info) => {
                            let bits = within(
                                info.memory_alignment.into(),
                                MAX_ALIGNMENT_BITS,
                                "bits of alignment",
                            )?;
                            (self.memory_size, self.memory_alignment) = (info.memory_size, 1 << bits);
                            self.table_size = info.table_size;
                        }
                        Dylink0Subsection::ImportInfo(imports) => {
                            let weak = imports
                                .iter()
                                .filter(|import| import.flags.contains(SymbolFlags::BINDING_WEAK));
                            self.weak.extend(weak.map(|import| import.field));
                        }
                        _ => {}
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
