fn main() {
    // Tools look for the SDK that is already loaded under this name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,librocprofiler-sdk.so.1");
    // A real ROCm in the same process must not receive the simulator's calls to itself.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
}
