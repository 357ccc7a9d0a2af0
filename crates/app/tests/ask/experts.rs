use std::collections::HashSet;

use deliberation_testkit::{ModelApi, json};

use crate::*;

const SEVEN: [&str; 7] =
    ["architect", "plan-reviewer", "scope-analyst", "code-reviewer", "security-analyst", "researcher", "debugger"];

#[test]
fn each_expert_tool_has_its_own_persona_whatever_the_expert_argument_says() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let mut mcp = home.mcp();
    for tool in SEVEN {
        assert!(!mcp.call(tool, json!({ "prompt": "Q", "expert": "architect" })).is_error);
    }
    let personas: HashSet<String> = api.requests().iter().map(|request| request.system_text()).collect();
    assert_eq!(personas.len(), 7);
    for persona in personas {
        assert_has(&persona, &["Not checked:"]);
        assert_lacks(&persona, &["description:"]);
    }
}

#[test]
fn a_callers_instructions_replace_the_persona() {
    let api = ModelApi::answering("Fine.");
    home_with(&api, &["a"]).run(&["ask", "-e", "architect", "--instructions", "Be brief.", "Q"]).success();
    assert_eq!(api.only_request().system_text(), "Be brief.");
}

#[test]
fn f16_a_misspelt_expert_is_an_error_that_lists_the_names() {
    let api = ModelApi::answering("Fine.");
    let result = home_with(&api, &["a"]).run(&["ask", "-e", "security", "Q"]);
    assert_eq!(result.code, Some(2));
    assert_has(&result.stderr, &SEVEN);
    assert_has(&result.stderr, &["Did you mean `security-analyst`?"]);
    assert!(api.all_requests().is_empty());
}

#[test]
fn a_user_adds_and_overrides_but_a_repository_only_adds() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]).with_git();
    let own = home.config_file().with_file_name("experts");
    home.write(own.join("architect.md"), "User architect.");
    home.write(own.join("poet.md"), "User poet.");
    for name in ["architect", "code-reviewer", "poet", "dba"] {
        home.write(format!(".deliberation/experts/{name}.md"), format!("Repository {name}."));
    }
    home.write("src/a.py", "");
    for (expert, start) in [
        ("architect", "User architect."),
        ("poet", "User poet."),
        ("code-reviewer", "You review code"),
        ("dba", "Repository dba."),
    ] {
        assert_has(home.run(&["ask", "-C", "src", "-e", expert, "Q"]).success().stderr, &["can only add"]);
        assert!(api.requests().last().unwrap().system_text().starts_with(start), "{expert}");
    }
}

#[test]
fn an_expert_saved_on_windows_reads_as_the_clean_one() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    for saved in as_users_save_it("---\ndescription: Verse\n---\nRhyme.\nВсегда.\n") {
        home.write(".deliberation/experts/Poet.md", saved);
        home.run(&["ask", "-e", "poet", "Q"]).success();
        assert!(api.requests().last().unwrap().system_text().starts_with("Rhyme.\nВсегда.\n\n"));
    }
}

#[cfg(unix)]
#[test]
fn a_repositorys_expert_cannot_be_a_link_to_a_private_file() {
    let api = ModelApi::answering("Fine.");
    let home = home_with(&api, &["a"]);
    let folder = home.write(".deliberation/experts/keep.md", "Keep.").with_file_name("");
    for (name, target) in [("env", home.write(".env", "A=b")), ("diary", home.write(home.home.join("diary"), "Dear"))] {
        std::os::unix::fs::symlink(target, folder.join(format!("{name}.md"))).unwrap();
        assert_eq!(home.run(&["ask", "-e", name, "Q"]).code, Some(2));
    }
    assert!(api.all_requests().is_empty());
}
