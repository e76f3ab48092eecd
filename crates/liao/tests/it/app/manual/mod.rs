//! The manual and the guide against the product.

mod commands;
mod reference;
mod settings;

use std::{fs, path::Path};

const TOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

struct Page {
    name: String,
    text: String,
}

impl Page {
    fn all() -> Vec<Self> {
        let in_folder = |folder| {
            let names = fs::read_dir(Path::new(TOP).join(folder)).unwrap().map(|entry| entry.unwrap().file_name());
            names.map(move |name| format!("{folder}/{}", name.display())).filter(|name| name.ends_with(".md"))
        };
        let names = ["docs", "docs/zh"].into_iter().flat_map(in_folder);
        names.chain(["README.md".into(), "README.zh-CN.md".into()]).map(Self::read).collect()
    }

    fn read(name: String) -> Self {
        Self { text: fs::read_to_string(Path::new(TOP).join(&name)).unwrap(), name }
    }

    /// Its blocks of code in these languages, in their order.
    fn blocks(&self, languages: &[&str]) -> Vec<&str> {
        let fenced = self.text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        fenced.filter(|(language, _)| languages.contains(language)).map(|(_, code)| code).collect()
    }
}
