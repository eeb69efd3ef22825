//! The primitives that `node/` is built on, as one object. They check nothing that the host does.

mod bytes;
mod descriptors;
mod files;
mod programs;
mod regexp;
mod system;
mod text;
mod zlib;

use rquickjs::context::EvalOptions;
use rquickjs::convert::List;
use rquickjs::promise::PromiseState;
use rquickjs::{Ctx, Exception, FromJs, IntoJs, JsLifetime, Object, Promise, Result, TypedArray, Value};

use crate::{loader, typescript};

/// Adds functions to the object, under names in JavaScript's style.
macro_rules! functions {
    ($object:ident: $($name:literal => $function:expr,)*) => {{
        $($object.set($name, rquickjs::function::Func::from($function))?;)*
        Ok(())
    }};
}
use functions;

/// A `Uint8Array`, copied on its way in or out.
struct Bytes(Vec<u8>);

impl<'js> FromJs<'js> for Bytes {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        let array = TypedArray::<u8>::from_js(ctx, value)?;
        // SAFETY: the bytes are copied at once, with no JavaScript run in between.
        Ok(Self(unsafe { array.as_bytes() }.unwrap_or_default().to_vec()))
    }
}

impl<'js> IntoJs<'js> for Bytes {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        TypedArray::<u8>::new_copy(ctx.clone(), self.0).map(TypedArray::into_value)
    }
}

struct Installed<'js>(Object<'js>);

// SAFETY: the only lifetime in the type is that of the object, which is changed with it.
unsafe impl<'js> JsLifetime<'js> for Installed<'js> {
    type Changed<'to> = Installed<'to>;
}

pub(crate) fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    ctx.userdata::<Installed>().map(|installed| installed.0.clone()).ok_or(rquickjs::Error::Unknown)
}

/// Leaves the object in a global, from which `node/native.js` takes it.
pub(crate) fn install(ctx: &Ctx) -> Result<()> {
    let native = Object::new(ctx.clone())?;
    [
        add,
        bytes::add,
        descriptors::add,
        files::add,
        regexp::add,
        programs::add,
        system::add,
        text::add,
        zlib::add,
    ]
    .iter()
    .try_for_each(|add| add(&native))?;
    ctx.store_userdata(Installed(native.clone())).map_err(|_| rquickjs::Error::Unknown)?;
    ctx.globals().set("native", native)
}

fn add(native: &Object) -> Result<()> {
    functions! { native:
        "evaluate" => evaluate,
        "startImport" => loader::start_import,
        "importNow" => loader::import_now,
        "runJobs" => |ctx: Ctx| ctx.drain_jobs().map_err(|_| rquickjs::Error::Exception),
        "stripTypes" => |ctx: Ctx, source: String| typescript::strip(&source).map_err(|problem| Exception::throw_syntax(&ctx, &problem)),
        "classId" => class_id,
        "checkModule" => |ctx: Ctx, source: String| typescript::strip(&source).map(drop).map_err(|problem| Exception::throw_syntax(&ctx, &problem)),
        "collectGarbage" => |ctx: Ctx| ctx.run_gc(),
        "promiseDetails" => promise_details,
        "proxyDetails" => proxy_details,
    }
}

fn evaluate<'js>(ctx: Ctx<'js>, source: String, filename: String) -> Result<Value<'js>> {
    let mut options = EvalOptions::default();
    (options.strict, options.filename) = (false, Some(filename));
    ctx.eval_with_options(source, options)
}

fn class_id(value: Value) -> u32 {
    // SAFETY: it only reads the value, which is alive.
    unsafe { rquickjs::qjs::JS_GetClassID(value.as_raw()) }
}

/// The state as V8 numbers it, and the value or reason.
fn promise_details<'js>(ctx: Ctx<'js>, promise: Promise<'js>) -> List<(u8, Option<Value<'js>>)> {
    let state = [PromiseState::Pending, PromiseState::Resolved]
        .iter()
        .position(|state| *state == promise.state())
        .unwrap_or(2);
    List((state as u8, promise.result().map(|result| result.unwrap_or_else(|_| ctx.catch()))))
}

fn proxy_details<'js>(value: Value<'js>) -> Result<Option<Vec<Object<'js>>>> {
    value.as_proxy().map(|proxy| Ok(vec![proxy.target()?, proxy.handler()?])).transpose()
}
