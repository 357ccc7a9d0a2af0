//! Finds experts: ours, the user's own, and those that a repository adds.

use std::fs;
use std::path::{Path, PathBuf};

use deliberation_core::environment::Environment;
use deliberation_core::experts::{Expert, UnknownExpert};
use deliberation_core::limits;
use deliberation_core::spelling::composed;

use super::Workspace;
use super::gate::{Gate, Refusal};
use super::git::snapshot::Project;
use super::text::{self, Decoded};

#[derive(Debug, thiserror::Error)]
pub enum ExpertError {
    #[error(transparent)]
    Unknown(#[from] UnknownExpert),
    #[error("Cannot read the expert {}: {why}.", path.display())]
    Unreadable { path: PathBuf, why: String },
}

enum Source {
    BuiltIn(Expert),
    User(PathBuf),
    Repository(PathBuf),
}

pub struct Experts<'a> {
    environment: &'a Environment,
    sources: Vec<(String, Source)>,
    repository: Workspace,
    /// Files of the repository that bear the name of an expert that it may not replace.
    shadowed: Vec<PathBuf>,
}

impl<'a> Experts<'a> {
    pub fn find(environment: &'a Environment, workspace: &Workspace) -> Self {
        let ours = Expert::built_in().chain([Expert::arbiter()]);
        let mut sources: Vec<_> = ours.map(|expert| (expert.name.clone(), Source::BuiltIn(expert))).collect();
        for (name, path) in markdown_files(&environment.config_file.with_file_name("experts")) {
            match sources.iter_mut().find(|(known, _)| *known == name) {
                Some((_, source)) => *source = Source::User(path),
                None => sources.push((name, Source::User(path))),
            }
        }
        let repository = workspace.whole_project();
        let mut shadowed = Vec::new();
        for (name, path) in markdown_files(&repository.root.join(".deliberation").join("experts")) {
            if sources.iter().any(|(known, _)| *known == name) {
                shadowed.push(path);
            } else {
                sources.push((name, Source::Repository(path)));
            }
        }
        Self { environment, sources, repository, shadowed }
    }

    pub fn names(&self) -> Vec<String> {
        self.sources.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let warning = |path: &PathBuf| format!("{} is not used: a repository can only add experts", path.display());
        self.shadowed.iter().map(warning).collect()
    }

    pub async fn load(&self, name: &str) -> Result<Expert, ExpertError> {
        let wanted = composed(name.trim()).to_lowercase();
        let Some((name, source)) = self.sources.iter().find(|(known, _)| *known == wanted) else {
            return Err(UnknownExpert { name: name.to_owned(), known: self.names() }.into());
        };
        let path = match source {
            Source::BuiltIn(expert) => return Ok(expert.clone()),
            Source::User(path) | Source::Repository(path) => path,
        };
        let unreadable = |why: String| ExpertError::Unreadable { path: path.clone(), why };
        // A repository's expert could be a link to a secret. People do keep their own ones out of git.
        let project = Project { environment: self.environment, top: &self.repository.top };
        if matches!(source, Source::Repository(_))
            && let Err(refusal) = Gate::new(&self.repository, &project.withheld().await).admit(path)
            && (!matches!(refusal, Refusal::Ignored) || path.is_symlink())
        {
            return Err(unreadable(refusal.to_string()));
        }
        let markdown = text::read_file(path, limits::EXPERT_BYTES).and_then(Decoded::whole);
        let expert = Expert::parse(name, &markdown.map_err(|error| unreadable(error.to_string()))?);
        if expert.is_blank() { Err(unreadable("it holds no instructions".into())) } else { Ok(expert) }
    }
}

fn markdown_files(folder: &Path) -> Vec<(String, PathBuf)> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md")))
        .filter_map(|path| Some((composed(path.file_stem()?.to_str()?).to_lowercase(), path)))
        .filter(|(name, _)| !name.starts_with('.'))
        .collect();
    files.sort();
    files
}
