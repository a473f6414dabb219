//! The commands of the guide and the README work as they say.

use std::fs;

use crate::support::{Repo, project_path};

fn commands(page: &str) -> Vec<String> {
    let text = fs::read_to_string(project_path(page)).unwrap().replace("\\\n", "");
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.flat_map(str::lines).map(str::to_owned).collect()
}

#[test]
fn each_command_of_the_guide_prints_what_it_quotes() {
    let (repo, commands) = (Repo::sample(), commands("docs/guide.md"));
    assert!(commands.len() > 10);
    for command in commands {
        let quoted = command.split_once(" # \"").map_or("", |(_, quoted)| quoted.trim_end_matches('"'));
        let output = repo.sh(&command).ok();
        assert!(output.contains(quoted), "{command}\n{output}");
    }
}

#[test]
fn the_first_command_of_the_readme_finds_the_fault() {
    let command = commands("README.md").remove(0).replace("cargo run --", "forge");
    let packet = Repo::new(&[]).sh(&format!("cd '{}'; {command}", project_path("").display())).records().remove(0);
    let first_two = [0, 1].map(|rank| packet["files"][rank]["path"].as_str().unwrap().to_owned());
    assert!(first_two.iter().any(|path| path.ends_with("/Captcha.java")), "{first_two:?}");
}
