//! Finds or compiles the C library, and translates the header that goes with it.

mod header;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn variable(name: &str) -> Option<String> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var(name).ok()
}

/// A tool or its flags, under the names that the `cc` crate has made usual.
fn words_for_target(name: &str, default: &str) -> Vec<String> {
    let target = env::var("TARGET").unwrap().replace('-', "_");
    let text = variable(&format!("{name}_{target}")).or_else(|| variable(name));
    let text = text.as_deref().unwrap_or(default);
    text.split_whitespace().map(String::from).collect()
}

fn tool(name: &str, default: &str) -> Command {
    let words = words_for_target(name, default);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

fn run(command: &mut Command, advice: &str) -> String {
    match command.output() {
        Ok(output) if output.status.success() => String::from_utf8(output.stdout).unwrap(),
        Ok(output) => panic!("{}{advice}", String::from_utf8_lossy(&output.stderr)),
        Err(error) => panic!("{command:?}: {error}\n{advice}"),
    }
}

/// Returns the folder of the header, as `link_installed` does.
fn compile(folder: PathBuf, out: &Path) -> PathBuf {
    let advice = "JITREG_SOURCE_DIR must hold the jitreg.c and jitreg.h of `make amalgamation`";
    let (source, object) = (folder.join("jitreg.c"), out.join("jitreg.o"));
    let mut compiler = tool("CC", "cc");
    compiler.args(["-O2", "-fPIC", "-fasynchronous-unwind-tables"]);
    compiler.args(words_for_target("CFLAGS", ""));
    let has_zydis = env::var_os("CARGO_FEATURE_ZYDIS").is_some()
        && env::var("CARGO_CFG_TARGET_ARCH").unwrap() == "x86_64";
    if has_zydis {
        compiler.arg("-DJITREG_WITH_ZYDIS");
    }
    run(
        compiler.arg("-c").arg(&source).arg("-o").arg(&object),
        advice,
    );
    let archive = out.join("libjitreg.a");
    run(tool("AR", "ar").arg("crs").arg(archive).arg(object), "");

    println!("cargo:rerun-if-changed={}", source.display());
    println!("cargo:rustc-link-search=native={}", out.display());
    println!("cargo:rustc-link-lib=static=jitreg");
    if has_zydis {
        println!("cargo:rustc-link-lib=Zydis");
    }
    folder
}

fn link_installed() -> PathBuf {
    let advice = "install libjitreg-dev, or turn on the feature `vendored`";
    let ask = |name: &str| {
        let mut command = tool("PKG_CONFIG", "pkg-config");
        let answer = run(command.args(["--variable", name, "jitreg"]), advice);
        answer.trim_end().to_owned()
    };
    variable("PKG_CONFIG_PATH");
    println!("cargo:rustc-link-search=native={}", ask("libdir"));
    println!("cargo:rustc-link-lib=jitreg");
    ask("includedir").into()
}

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let in_tarball = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../amalgamation");
    let folder = match variable("JITREG_SOURCE_DIR") {
        Some(folder) => compile(folder.into(), &out),
        None if env::var_os("CARGO_FEATURE_VENDORED").is_some() => compile(in_tarball, &out),
        None => link_installed(),
    };
    let path = folder.join("jitreg.h");
    println!("cargo:rerun-if-changed={}", path.display());
    println!("cargo:rustc-env=JITREG_HEADER={}", path.display());

    let translation = header::translate(&fs::read_to_string(path).unwrap());
    fs::write(out.join("sys.rs"), translation.declarations).unwrap();
    fs::write(out.join("registers.rs"), translation.registers).unwrap();
    fs::write(out.join("facts.rs"), format!("[{}]", translation.facts)).unwrap();
}
