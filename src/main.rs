fn main() -> std::process::ExitCode {
    rocscope::__main()
}
