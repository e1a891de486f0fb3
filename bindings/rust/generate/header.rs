//! Translates jitreg.h into Rust. It knows only the little C that this header uses, and panics at
//! anything else.

const REGISTER_MODULES: [(&str, &str); 3] = [
    ("JITREG_X64_", "x86_64"),
    ("JITREG_A64_", "aarch64"),
    ("JITREG_RV64_", "riscv64"),
];

#[derive(Default)]
pub struct Translation {
    pub declarations: String,
    pub registers: String,
    /// For a test: each constant, size and offset as a C expression, with its value in Rust.
    pub facts: String,
    constants: Vec<String>,
    size_fields: Vec<String>,
}

/// Without comments, directives, and the lines for C++.
fn plain_c(header: &str) -> String {
    let mut parts = header.split("/*");
    let mut text = parts.next().unwrap().to_owned();
    text.extend(parts.map(|part| part.split_once("*/").unwrap().1));
    let mut is_for_cplusplus = false;
    let lines = text.lines().filter(|line| {
        if line.starts_with('#') {
            is_for_cplusplus = line.ends_with("__cplusplus");
        }
        !is_for_cplusplus && !line.starts_with('#')
    });
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    words.join(" ")
}

fn top_level_items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split_inclusive(move |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0 && matches!(character, ';' | '}')
    })
    .map(|item| item.trim_matches([' ', ';'].as_slice()))
    .filter(|item| !item.is_empty())
}

fn list(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let items = text.split(separator).map(str::trim);
    items.filter(|item| !item.is_empty())
}

fn rust_type(base: &str, stars: usize) -> String {
    if let Some(inner) = base.strip_suffix(" *const") {
        return "*const ".repeat(stars) + &rust_type(inner, 1);
    }
    let name = base.rsplit(' ').next().unwrap();
    let pointee = match name {
        "void" if stars == 0 => "()".to_owned(),
        "void" | "char" | "int" => format!("c_{name}"),
        "unsigned" => "c_uint".to_owned(),
        "size_t" | "uintptr_t" => "usize".to_owned(),
        "ptrdiff_t" => "isize".to_owned(),
        "jitreg_loop" | "jitreg_entry" => return format!("Option<{name}>"),
        _ if name.ends_with("_hook") => return format!("Option<{name}>"),
        _ if name.starts_with("jitreg_") => name.to_owned(),
        _ => {
            let (sign, bits) = name.trim_end_matches("_t").split_once("int").expect(base);
            format!("{}{bits}", if sign.is_empty() { "i" } else { sign })
        }
    };
    (0..stars).fold(pointee, |inner, level| {
        let is_const = level == 0 && base.starts_with("const ");
        format!("*{} {inner}", if is_const { "const" } else { "mut" })
    })
}

/// The names and Rust types in a declaration such as `const char *name, *file`.
fn declared(declaration: &str) -> Vec<(String, String)> {
    let first = declaration.split(',').next().unwrap();
    let (base, declarators) = declaration.split_at(first.rfind(' ').expect(declaration));
    let one = |declarator: &str| {
        let name = declarator.trim_start_matches('*');
        let element = rust_type(base, declarator.len() - name.len());
        match name.trim_end_matches(']').split_once('[') {
            Some((name, count)) => (name.to_owned(), format!("[{element}; {count}]")),
            None => (name.to_owned(), element),
        }
    };
    list(declarators, ',').map(one).collect()
}

/// A function's name, and all that follows it in Rust.
fn signature(prototype: &str) -> (String, String) {
    let (head, parameters) = prototype.trim_end_matches(')').split_once('(').unwrap();
    let (name, result) = declared(head).remove(0);
    let parameters: Vec<_> = list(parameters, ',')
        .filter(|&parameter| parameter != "void")
        .flat_map(declared)
        .map(|(name, its_type)| format!("r#{name}: {its_type}"))
        .collect();
    (name, format!("({}) -> {result}", parameters.join(", ")))
}

impl Translation {
    fn declare(&mut self, text: String) {
        self.declarations += &(text + "\n");
    }

    fn note(&mut self, in_c: &str, in_rust: &str) {
        let fact = format!("(\"{in_c}\", {in_rust} as usize),\n");
        self.facts += &fact;
    }

    fn add_enum(&mut self, body: &str) {
        let mut next = "0".to_owned();
        for constant in list(body, ',') {
            let (name, value) = constant.split_once(" = ").unwrap_or((constant, &next));
            self.declare(format!("pub const {name}: u32 = {value};"));
            self.note(name, name);
            self.constants.push(name.to_owned());
            next = format!("{name} + 1");
        }
    }

    fn add_struct(&mut self, name: &str, body: &str) {
        self.declare(format!(
            "#[repr(C)] #[derive(Clone, Copy)] pub struct {name} {{"
        ));
        self.note(
            &format!("sizeof(struct {name})"),
            &format!("size_of::<{name}>()"),
        );
        for (field, its_type) in list(body, ';').flat_map(declared) {
            self.declare(format!("pub r#{field}: {its_type},"));
            let in_c = format!("offsetof(struct {name}, {field})");
            self.note(&in_c, &format!("offset!({name}, r#{field})"));
            let in_c = format!("sizeof(((struct {name} *)0)->{field})");
            self.note(&in_c, &format!("size_of::<{its_type}>()"));
            if name == "jitreg_sizes" {
                self.size_fields.push(field);
            }
        }
        let zeros = "fn default() -> Self { unsafe { std::mem::zeroed() } }";
        self.declare(format!("}} impl Default for {name} {{ {zeros} }}"));
    }

    fn add_sizes(&mut self, body: &str) {
        self.declare("pub static SIZES: jitreg_sizes = jitreg_sizes {".to_owned());
        let fields = self.size_fields.clone();
        for (field, rest) in fields.iter().zip(body.split("sizeof(struct ").skip(1)) {
            let name = rest.split(')').next().unwrap();
            self.declare(format!("r#{field}: std::mem::size_of::<{name}>() as u32,"));
            self.note(
                &format!("jitreg_header_sizes()->{field}"),
                &format!("SIZES.r#{field}"),
            );
        }
        self.declare("};".to_owned());
    }

    fn add(&mut self, item: &str) {
        let (head, body) = item
            .trim_end_matches('}')
            .split_once('{')
            .unwrap_or((item, ""));
        if head.contains("jitreg_header_sizes(") {
            self.add_sizes(body);
        } else if head.starts_with("enum ") {
            self.add_enum(body);
        } else if head.starts_with("struct ") && !body.is_empty() {
            self.add_struct(head["struct ".len()..].trim(), body);
        } else if let Some(prototype) = head.strip_prefix("typedef ") {
            let (name, rest) = signature(prototype);
            self.declare(format!("pub type {name} = unsafe extern \"C\" fn{rest};"));
        } else if !head.starts_with("static inline ") {
            let (name, rest) = signature(head);
            self.declare(format!("extern \"C\" {{ pub fn {name}{rest}; }}"));
        }
    }
}

pub fn translate(header: &str) -> Translation {
    let mut translation = Translation::default();
    for item in top_level_items(&plain_c(header)) {
        translation.add(item);
    }
    for (prefix, module) in REGISTER_MODULES {
        let names = translation.constants.iter();
        let lines: Vec<_> = names
            .filter_map(|name| name.strip_prefix(prefix))
            .map(|name| format!("pub const {name}: u32 = crate::sys::{prefix}{name};\n"))
            .collect();
        let text = format!("pub mod {module} {{\n{}}}\n", lines.concat());
        translation.registers += &text;
    }
    translation
}
