//! Gives the engine room for deeply recursive shell functions.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-zstack-size=8388608");
}
