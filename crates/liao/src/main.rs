//! The `liao` command.

mod cli;

fn main() -> std::process::ExitCode {
    // In a child that was started for a job, this does not return.
    liao::host::Worker::this_program();
    liao_host::release_large_blocks_at_once();
    cli::main()
}
