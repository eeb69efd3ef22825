//! Separates an engine's code from its initial memory.
//!
//! The host maps memory from an image file. Without data segments, one compilation of the code
//! serves the initial image and every snapshot.

use anyhow::{Result, bail, ensure};
use wasm_encoder::{ComponentSectionId, RawSection, Section, SectionId};
use wasmparser::{BinaryReader, DataKind, DataSectionReader, Operator, Parser, Payload, TypeRef};

const HEADER: usize = 8;

pub(crate) fn code_and_memory(component: &[u8]) -> Result<(Vec<u8>, Vec<u8>)> {
    let mut code = component[..HEADER].to_vec();
    let mut memory = Vec::new();
    for (id, data) in sections(component)? {
        if id == ComponentSectionId::CoreModule as u8 {
            RawSection { id, data: &without_data(data, &mut memory)? }.append_to(&mut code);
        } else {
            RawSection { id, data }.append_to(&mut code);
        }
    }
    Ok((code, memory))
}

/// The content of a custom section, in whichever of the component's modules has it.
pub(crate) fn custom_section<'a>(component: &'a [u8], name: &str) -> Result<&'a [u8]> {
    for payload in Parser::new(0).parse_all(component) {
        if let Payload::CustomSection(section) = payload?
            && section.name() == name
        {
            return Ok(section.data());
        }
    }
    bail!("the engine has no section named {name}")
}

/// libc's `_initialize` traps if memory says that it has run, as a snapshot's does. This has it return.
fn restartable(module: &[u8]) -> Result<Vec<u8>> {
    const RETURN: u8 = 0x0f;
    let (mut changed, mut function, mut initializer) = (module.to_vec(), 0, None);
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::ImportSection(imports) => {
                let imports = imports.into_imports().flatten();
                function += imports.filter(|import| matches!(import.ty, TypeRef::Func(_))).count() as u32;
            }
            Payload::ExportSection(exports) => {
                initializer = exports.into_iter().flatten().find(|export| export.name == "_initialize");
            }
            Payload::CodeSectionEntry(body) => {
                if initializer.is_some_and(|export| export.index == function) {
                    for operator in body.get_operators_reader()?.into_iter_with_offsets() {
                        if let (Operator::Unreachable, offset) = operator? {
                            changed[usize::try_from(offset)?] = RETURN;
                        }
                    }
                }
                function += 1;
            }
            _ => {}
        }
    }
    Ok(changed)
}

fn without_data(module: &[u8], memory: &mut Vec<u8>) -> Result<Vec<u8>> {
    let mut kept = module[..HEADER].to_vec();
    let module = restartable(module)?;
    for (id, data) in sections(&module)? {
        if id == SectionId::Data as u8 {
            ensure!(memory.is_empty(), "an engine must have one memory");
            for segment in DataSectionReader::new(BinaryReader::new(data, 0))? {
                let segment = segment?;
                let DataKind::Active { offset_expr, .. } = segment.kind else {
                    bail!("an engine cannot have passive data segments");
                };
                let Operator::I32Const { value } = offset_expr.get_operators_reader().read()? else {
                    bail!("an engine's data segments need constant addresses");
                };
                let start = usize::try_from(value)?;
                let end = start + segment.data.len();
                memory.resize(memory.len().max(end), 0);
                memory[start..end].copy_from_slice(segment.data);
            }
        } else if id != SectionId::DataCount as u8 {
            RawSection { id, data }.append_to(&mut kept);
        }
    }
    Ok(kept)
}

fn sections(binary: &[u8]) -> Result<Vec<(u8, &[u8])>> {
    let mut reader = BinaryReader::new(&binary[HEADER..], 0);
    let mut sections = Vec::new();
    while !reader.eof() {
        let id = reader.read_u8()?;
        let size = reader.read_var_u32()?;
        sections.push((id, reader.read_bytes(size as usize)?));
    }
    Ok(sections)
}
