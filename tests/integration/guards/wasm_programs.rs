//! A skill's own WebAssembly, which can ask the host for things that no engine would.

use crate::support::{Folder, block_on, runtime};
use skillcell::{Outcome, Policy, Report};

fn run_bytes(wasm: &[u8], policy: Policy) -> skillcell::Result<Report> {
    let folder = Folder::new();
    folder.write("own/program.wasm", wasm);
    block_on(async {
        runtime()
            .load_skill(folder.skill("own", &[]))
            .await?
            .script("program.wasm")?
            .policy(policy)
            .run()
            .await
    })
}

fn program(memories: &str, body: &str) -> Vec<u8> {
    let text = format!(
        r#"(module
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
            (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
            (memory (export "memory") 1) {memories}
            (data (i32.const 0) "made.git")
            (func (export "_start") {body}))"#
    );
    wat::parse_str(text).unwrap()
}

fn allowed() -> Policy {
    Policy::default().allow_wasm(true).memory(64 << 20)
}

#[test]
fn it_runs_only_when_allowed_and_keeps_its_exit_code() {
    let wasm = program("", "(call $exit (i32.const 3))");
    assert!(run_bytes(&wasm, Policy::default()).unwrap_err().to_string().contains("--allow-wasm"));
    assert_eq!(run_bytes(&wasm, allowed()).unwrap().exit_code, 3);
}

#[test]
fn its_files_pass_the_same_guard() {
    let folder = Folder::new();
    for (offset, name, is_made) in [(0, "made", true), (4, ".git", false)] {
        let create = format!(
            "(call $exit (call $open (i32.const 3) (i32.const 0) (i32.const {offset}) (i32.const 4) (i32.const 1) (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 16)))"
        );
        let report = run_bytes(&program("", &create), allowed().workspace(folder.root())).unwrap();
        assert_eq!((report.success(), folder.path(name).exists()), (is_made, is_made), "{report:?}");
    }
}

#[test]
fn two_memories_share_one_limit() {
    let grow = |pages| {
        format!("(drop (memory.grow 0 (i32.const {pages}))) (drop (memory.grow 1 (i32.const {pages})))")
    };
    assert!(run_bytes(&program("(memory 1)", &grow(300)), allowed()).unwrap().success());
    assert_eq!(
        run_bytes(&program("(memory 1)", &grow(600)), allowed()).unwrap().outcome,
        Outcome::OutOfMemory
    );
}

#[test]
fn an_oversized_request_to_the_host_ends_the_run() {
    let random = |size| {
        format!("(drop (memory.grow (i32.const 900))) (drop (call $random (i32.const 0) (i32.const {size})))")
    };
    assert!(run_bytes(&program("", &random(1000)), allowed()).unwrap().success());
    assert_eq!(run_bytes(&program("", &random(50 << 20)), allowed()).unwrap().outcome, Outcome::Crashed);
}

#[test]
fn an_oversized_module_and_native_code_are_refused() {
    let mut huge = program("", "");
    huge.resize(33 << 20, 0);
    assert!(run_bytes(&huge, allowed()).unwrap().notes[0].contains("larger than the limit"));
    // Precompiled code is an ELF file, whatever it is called.
    assert!(run_bytes(b"\x7fELF\x02\x01\x01", allowed()).is_err());
}

#[test]
fn one_call_cannot_pass_more_than_the_memory_limit() {
    // A thousand words that are all the same bytes of the program's own memory.
    let wasm = |length: u32| {
        wat::parse_str(format!(
            r#"(component
                (import "skillcell:skills/process@0.1.0" (instance $process
                    (export "starts-apart" (func (param "argv" (list string)) (param "cwd" string) (result bool)))))
                (core module $memory (memory (export "memory") 20))
                (core instance $memory (instantiate $memory))
                (core func $ask (canon lower (func $process "starts-apart") (memory (core memory $memory "memory"))))
                (core module $main
                    (import "env" "memory" (memory 20))
                    (import "env" "ask" (func $ask (param i32 i32 i32 i32) (result i32)))
                    (func (export "run") (result i32) (local $at i32)
                        (loop $next
                            (i32.store (local.get $at) (i32.const 65536))
                            (i32.store offset=4 (local.get $at) (i32.const {length}))
                            (br_if $next (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 8000))))
                        (call $ask (i32.const 0) (i32.const 1000) (i32.const 0) (i32.const 0))))
                (core instance $main (instantiate $main
                    (with "env" (instance (export "memory" (memory $memory "memory")) (export "ask" (func $ask))))))
                (func $run (result (result)) (canon lift (core func $main "run")))
                (instance $cli (export "run" (func $run)))
                (export "wasi:cli/run@0.2.0" (instance $cli)))"#
        ))
        .unwrap()
    };
    let [obeyed, violated] = [1_000, 100_000].map(|length| run_bytes(&wasm(length), allowed()).unwrap());
    assert_eq!((obeyed.outcome, violated.outcome), (Outcome::Exited, Outcome::Crashed), "{obeyed:?}");
}
