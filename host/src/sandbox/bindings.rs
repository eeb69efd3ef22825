//! Generated from `wit/engine.wit`.

wasmtime::component::bindgen!({
    world: "engine",
    imports: {
        "skillcell:skills/process.spawn": async | trappable,
        "skillcell:skills/events.wait": async | trappable,
        default: trappable,
    },
    exports: { default: async },
});

pub(super) use self::skillcell::skills::{
    advice, code, contents, descriptors, events, http, permissions, precompiled, process,
};
