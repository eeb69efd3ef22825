//! Wheels that their makers built for WebAssembly. These are written as text, in the shape that Emscripten gives.

use super::index::{Index, assert_prints, assert_refused};
use super::streams;
use std::process::Output;

/// A module whose start prints the number that `$work` returns, and exits.
fn module(fields: &str) -> Vec<u8> {
    let text = format!(
        r#"(module
            (@dylink.0 (mem-info (memory 16 2) (table 0 0)))
            (import "env" "memory" (memory 0))
            (import "env" "__memory_base" (global $data i32))
            (import "env" "__cpp_exception" (tag $thrown (param i32)))
            (import "env" "__c_longjmp" (tag $jumped (param i32)))
            (import "env" "PySys_WriteStdout" (func $print (param i32 i32)))
            (import "env" "_exit" (func $exit (param i32)))
            (import "env" "fork" (func $fork (result i32)))
            (data (global.get $data) "\00\00\00\00\00\00\00\00%d\0a\00")
            (func (export "__wasm_apply_data_relocs")
                (i32.store (global.get $data) (i32.add (global.get $data) (i32.const 8))))
            (func (export "PyInit_quick") (result i32)
                (i32.store offset=4 (global.get $data) (call $work))
                (call $print (i32.load (global.get $data)) (i32.add (global.get $data) (i32.const 4)))
                (call $exit (i32.const 0))
                (i32.const 0))
            {fields})"#
    );
    wat::parse_str(text).unwrap()
}

fn run(module: &[u8], options: &[&str]) -> Output {
    let (index, path) = (Index::new(), "quick.cpython-314-wasm32-emscripten.so");
    let pin = index.binary_wheel("quick", "cp314-cp314-pyemscripten_2026_0_wasm32", "", &[(path, module)]);
    index.run(&[&["--with", &pin], options].concat(), &[("main.py", "import quick")])
}

const ALLOWED: [&str; 2] = ["--allow-compiled", "Quick"];

#[test]
fn only_an_allowed_package_may_bring_compiled_code() {
    let module = module("(func $work (result i32) (i32.const 42))");
    assert_prints(run(&module, &ALLOWED), "42\n");
    assert_refused(run(&module, &[]), "--allow-compiled quick");
    // Some makers give their modules no tag.
    let index = Index::new();
    let pin =
        index.binary_wheel("quick", "cp314-cp314-pyemscripten_2026_0_wasm32", "", &[("quick.so", &module)]);
    assert_prints(
        index.run(&["--with", &pin, ALLOWED[0], ALLOWED[1]], &[("main.py", "import quick")]),
        "42\n",
    );
    // Passing for pure Python gains nothing.
    let index = Index::new();
    let pin = index.binary_wheel("quick", "py3-none-any", "", &[("quick.so", &module)]);
    let (code, _, stderr) = streams(&index.run(&["--with", &pin], &[("main.py", "import quick")]));
    assert!(code == Some(1) && stderr.contains("No module named 'quick'"), "{stderr}");
}

#[test]
fn the_older_kind_of_exception_handling_keeps_its_meaning() {
    // Each step gives one digit of the result.
    let fields = "
        (func $to_the_caller try try (throw $thrown (i32.const 1)) delegate 1 catch_all end)
        (func $work (result i32) (local $trail i32)
            try
                try
                    try
                        call $to_the_caller
                    delegate 1
                catch_all
                    (local.set $trail (i32.const 9))
                end
            catch $jumped
                (local.set $trail (i32.const 8))
                drop
            catch $thrown
                local.set $trail
            end
            try (result i32)
                try
                    (throw $thrown (i32.const 20))
                catch $thrown
                    drop
                    try
                        (throw $jumped (i32.const 7))
                    catch_all
                        (br_if 0 (i32.const 0))
                        rethrow 1
                    end
                end
                i32.const 0
            catch $thrown
            end
            (block $out (result i32)
                try
                    (br $out (i32.const 300))
                catch_all
                end
                i32.const 0)
            i32.add
            local.get $trail
            i32.add)";
    assert_prints(run(&module(fields), &ALLOWED), "321\n");
}

#[test]
fn a_c_function_that_the_engine_lacks_is_named_when_it_is_called() {
    let (code, _, stderr) = streams(&run(&module("(func $work (result i32) (call $fork))"), &ALLOWED));
    assert!(
        code == Some(1) && stderr.contains("the C function fork") && stderr.contains("--native"),
        "{stderr}"
    );
}

#[test]
fn a_damaged_module_is_refused_with_its_name() {
    let sound = module("(func $work (result i32) (i32.const 42))");
    let grows =
        module("(table 1 funcref) (func $work (result i32) (table.grow (ref.null func) (i32.const 1)))");
    for damaged in [&sound[..sound.len() / 2], b"", &grows] {
        assert_refused(run(damaged, &ALLOWED), "the wheel of quick cannot run in WebAssembly: quick.so: ");
    }
}
