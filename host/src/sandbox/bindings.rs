//! Generated from `wit/engine.wit`.

wasmtime::component::bindgen!({
    world: "engine",
    imports: {
        "skillcell:skills/http.send": async | trappable,
        "skillcell:skills/http.[method]body.read": async | trappable,
        default: trappable,
    },
    exports: { default: async },
    with: { "skillcell:skills/http.body": super::net::Body },
});

pub(super) use self::skillcell::skills::{advice, code, http, permissions, precompiled, process};
