//! Gives the engine room for deeply recursive shell functions, and its own `write`.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-zstack-size=8388608");
    println!("cargo::rustc-link-arg-cdylib=--wrap=write");
}
