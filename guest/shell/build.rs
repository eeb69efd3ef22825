//! Gives the engine room for deeply recursive shell functions, and its own versions of two functions of libc.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-zstack-size=8388608");
    // libc's own function for finding a path comes only with this one.
    println!("cargo::rustc-link-arg-cdylib=--undefined=chdir");
    for function in ["write", "__wasilibc_find_relpath_alloc"] {
        println!("cargo::rustc-link-arg-cdylib=--wrap={function}");
    }
}
