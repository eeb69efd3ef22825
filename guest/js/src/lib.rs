//! The JavaScript engine: QuickJS, with enough of Node around it to run scripts.
//!
//! Rust supplies primitives (`native`), module loading (`loader`) and the parser-based work
//! (`typescript`, `inspect`). Node's behaviour is written in JavaScript, under `node/`.

#[path = "../../shell/src/system/allocator.rs"]
mod allocator;
#[path = "../../../wit/conventions.rs"]
mod conventions;
#[path = "../../shell/src/system/empty_path.rs"]
mod empty_path;
mod inspect;
mod loader;
mod native;
mod typescript;
#[path = "../../shell/src/system/write.rs"]
mod write;

use std::cell::OnceCell;

use bindings::skillcell::skills as host;
use bindings::{Analysis, Guest, Invocation, Origin};
use rquickjs::convert::List;
use rquickjs::{CatchResultExt, Context, Ctx, Function, Runtime, Value};

#[allow(unreachable_pub, clippy::undocumented_unsafe_blocks, reason = "generated code")]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit", world: "engine" });
}

/// Deep recursion becomes a `RangeError` here, before either of Wasm's stacks runs out.
const STACK_LIMIT: usize = 3 << 20;
/// A collection writes to every page of the snapshot, which short scripts should not pay for.
const FIRST_COLLECTION: usize = 32 << 20;

thread_local!(static CONTEXT: OnceCell<Context> = const { OnceCell::new() });

struct Engine;

bindings::export!(Engine with_types_in bindings);

/// One of the functions through which `node/main.js` is called back.
fn hook<'js>(ctx: &Ctx<'js>, name: &str) -> rquickjs::Result<Function<'js>> {
    native::object(ctx)?.get(name)
}

fn with_context<T>(action: impl FnOnce(&Ctx) -> rquickjs::Result<T>) -> Result<T, String> {
    let context = CONTEXT.with(|context| context.get().cloned()).ok_or("the engine has not been warmed")?;
    context.with(|ctx| action(&ctx).catch(&ctx).map_err(|error| error.to_string()))
}

/// Asks the resolver, so that what is predicted is what a run would load.
fn origin(ctx: &Ctx, specifier: &str) -> rquickjs::Result<Option<Origin>> {
    if hook(ctx, "isBuiltin")?.call((specifier,))? {
        return Ok(None);
    }
    Ok(Some(match hook(ctx, "packageOf")?.call((specifier,))? {
        Some(package) => Origin::Search(package),
        None => Origin::File(hook(ctx, "filesFor")?.call((specifier,))?),
    }))
}

impl Guest for Engine {
    fn warm(_preload: Vec<String>) -> Result<(), String> {
        let runtime = Runtime::new().map_err(|error| error.to_string())?;
        runtime.set_max_stack_size(STACK_LIMIT);
        runtime.set_loader(loader::Modules, loader::Modules);
        runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
            fn report<'js>(
                ctx: &Ctx<'js>,
                arguments: (Value<'js>, Value<'js>, bool),
            ) -> rquickjs::Result<()> {
                hook(ctx, "onRejection")?.call(arguments)
            }
            let _ = report(&ctx, (promise, reason, handled));
        })));
        let context = Context::full(&runtime).map_err(|error| error.to_string())?;
        CONTEXT.with(|cell| drop(cell.set(context)));
        with_context(|ctx| {
            native::install(ctx)
                .and_then(|()| loader::import_now(ctx.clone(), loader::internal_name("main")).map(drop))
        })?;
        runtime.run_gc();
        runtime.set_gc_threshold(FIRST_COLLECTION);
        Ok(())
    }

    fn run(Invocation { argv, env, cwd }: Invocation) -> i32 {
        let env: Vec<_> = env.into_iter().map(List).collect();
        with_context(|ctx| hook(ctx, "main")?.call((argv, env, cwd))).unwrap_or_else(|error| {
            eprintln!("node: {error}");
            1
        })
    }

    fn inspect(file_name: String, source: Vec<u8>) -> Analysis {
        inspect::analyze(&file_name, &String::from_utf8_lossy(&source), &|specifier| {
            with_context(|ctx| origin(ctx, specifier)).ok().flatten()
        })
    }
}
