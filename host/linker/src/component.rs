//! Gives an engine's component places for extensions.

use crate::error::{Problem, Result};
use wasm_encoder::{
    ComponentImportSection, ComponentSection, ComponentTypeRef, CoreTypeSection, InstanceSection, ModuleArg,
    ModuleType,
};
use wasmparser::{Instance, Parser, Payload, Validator, WasmFeatures};

pub(crate) fn import_extensions(mut component: Vec<u8>, count: usize) -> Result<Vec<u8>> {
    let engine = engines_instance(&component)?;
    let known = Validator::new_with_features(WasmFeatures::all()).validate_all(&component)?;
    let (ty, first_module) = (known.as_ref().core_type_count_in_component(), known.as_ref().module_count());

    let mut shape = ModuleType::new();
    for (name, ty) in crate::extension::imports() {
        shape.import("engine", name, ty);
    }
    let (mut types, mut imports, mut instances) =
        (CoreTypeSection::new(), ComponentImportSection::new(), InstanceSection::new());
    types.ty().module(&shape);
    for (module, position) in (first_module..).zip(0..count) {
        imports.import(crate::extension_import(position).as_str(), ComponentTypeRef::Module(ty));
        instances.instantiate(module, [("engine", ModuleArg::Instance(engine))]);
    }
    types.append_to_component(&mut component);
    imports.append_to_component(&mut component);
    instances.append_to_component(&mut component);
    Ok(component)
}

/// The instance of the component's first module.
fn engines_instance(component: &[u8]) -> Result<u32> {
    let (mut depth, mut earlier) = (0, 0);
    for payload in Parser::new(0).parse_all(component) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::InstanceSection(instances) if depth == 1 => {
                for instance in instances {
                    if let Instance::Instantiate { module_index: 0, .. } = instance? {
                        return Ok(earlier);
                    }
                    earlier += 1;
                }
            }
            _ => {}
        }
    }
    Err(Problem::Undefined("the engine's instance".into()))
}
