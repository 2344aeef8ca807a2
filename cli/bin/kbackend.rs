fn main() -> std::process::ExitCode {
    kir_cli::main_with(kir_cli::commands::kbackend::execute)
}
