//! QuickJS's module hooks. Embedded modules are found here, and a script's own by `node/modules.js`.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Exception, Function, Module, Object, Result};

use crate::hook;

const EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));
const INTERNAL: &str = "node:internal/";

pub(crate) struct Modules;

pub(crate) fn internal_name(name: &str) -> String {
    format!("{INTERNAL}{name}")
}

impl Resolver for Modules {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String> {
        if base == name || base.is_empty() {
            return Ok(name.into());
        }
        if !base.starts_with(INTERNAL) {
            return hook(ctx, "resolveImport")?.call((name, base));
        }
        let bare = ["./", "node:", "__wasm_rquickjs_builtin/"]
            .iter()
            .find_map(|prefix| name.strip_prefix(prefix))
            .unwrap_or(name);
        let replaced = bare.ends_with("_native") || bare == "base64-js";
        Ok(internal_name(if replaced { "adapters" } else { bare.trim_end_matches(".js") }))
    }
}

impl Loader for Modules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<Module<'js>> {
        if let Some(bare) = name.strip_prefix(INTERNAL) {
            let (_, source) = EMBEDDED
                .iter()
                .find(|(other, _)| *other == bare)
                .ok_or_else(|| rquickjs::Error::new_loading(name))?;
            return Module::declare(ctx.clone(), name, *source);
        }
        let loaded: Object = hook(ctx, "loadImport")?.call((name,))?;
        let module = Module::declare(ctx.clone(), name, loaded.get::<_, String>("source")?)?;
        let assign: Function = ctx.globals().get::<_, Object>("Object")?.get("assign")?;
        assign.call::<_, ()>((module.meta()?, loaded.get::<_, Object>("meta")?))?;
        Ok(module)
    }
}

/// Starts to import a module by its resolved name. Gives its namespace and the promise of its end.
pub(crate) fn start_import<'js>(
    ctx: Ctx<'js>,
    name: String,
) -> Result<rquickjs::convert::List<(Object<'js>, rquickjs::Promise<'js>)>> {
    let (module, promise) =
        Module::declare(ctx, "", format!("export * as namespace from {name:?};"))?.eval()?;
    Ok(rquickjs::convert::List((module.get("namespace")?, promise)))
}

/// Imports a module that does not use top-level `await`.
pub(crate) fn import_now<'js>(ctx: Ctx<'js>, name: String) -> Result<Object<'js>> {
    let (namespace, promise) = start_import(ctx.clone(), name.clone())?.0;
    if promise.state() == PromiseState::Pending {
        return Err(Exception::throw_message(
            &ctx,
            &format!("require() cannot load {name}, which uses top-level await"),
        ));
    }
    promise.finish::<()>().map(|()| namespace)
}
