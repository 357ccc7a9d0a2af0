//! Finds the secret files in and around a project. What is too large to search is hidden whole.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use deliberation_core::secrets::files::{is_secret, is_secret_folder, is_secret_name};

use super::{Hidden, git, resolved};

const ENTRY_LIMIT: usize = 400_000;
/// For a slow disk or a network share.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const NEIGHBOUR_ENTRY_LIMIT: usize = 20_000;
/// Each hidden path costs Codex a mount for every command, and all must fit in one argument.
const PATH_LIMIT: usize = 400;

/// Searched last, so that they are what a search that runs out leaves hidden.
const BULKY: &[&str] = &["node_modules", "target", "build", "dist", "vendor", "venv"];
/// The system's own folders, in `/`. Programs need them, their `.pem` files above all.
const SYSTEM: &[&str] = &[
    "Applications",
    "Library",
    "System",
    "bin",
    "boot",
    "dev",
    "etc",
    "lib",
    "lib32",
    "lib64",
    "nix",
    "opt",
    "private",
    "proc",
    "run",
    "sbin",
    "snap",
    "sys",
    "usr",
    "var",
];
/// In the home folder. Listing one makes macOS ask the user for permission.
const PERSONAL: &[&str] = &["Desktop", "Documents", "Downloads", "Library"];

#[derive(Clone)]
pub struct Scan {
    pub home: PathBuf,
    pub project: PathBuf,
    pub workspace: PathBuf,
    /// Secrets whose place is known.
    pub known: Vec<PathBuf>,
    /// Names that are hidden as secrets are, wherever they stand.
    pub instructions: &'static [&'static str],
    /// Never hidden, unless a more exact entry of `known` says so.
    pub needed: Vec<PathBuf>,
    /// What the CLI runs from. A folder that holds one is never hidden whole.
    pub programs: Vec<PathBuf>,
}

#[derive(Default)]
struct Findings {
    hidden: BTreeSet<PathBuf>,
    doors: Vec<PathBuf>,
    links: Vec<PathBuf>,
    repositories: Vec<PathBuf>,
    attributes: Vec<PathBuf>,
    /// Taken from the front.
    pending: VecDeque<PathBuf>,
    entries: usize,
}

impl Scan {
    pub fn run(mut self) -> Hidden {
        self.needed = self.needed.iter().map(|path| resolved(path)).collect();
        // Both spellings count: a launcher may be a symlink from one folder into another.
        self.programs.extend(self.programs.clone().iter().filter_map(|path| dunce::canonicalize(path).ok()));
        let mut found = Findings::default();
        self.search_project(&mut found);
        self.search_neighbours(&mut found);
        found.hidden.retain(|path| !self.is_needed(path));
        for path in self.known.iter().filter(|path| path.exists()) {
            self.hide_around_essentials(&resolved(path), &mut found.hidden);
        }
        let mut paths: Vec<_> = found.hidden.into_iter().collect();
        super::keep_outermost(&mut paths);
        while paths.len() > PATH_LIMIT
            && let Some(folder) = self.most_crowded(&paths)
        {
            paths.retain(|path| !path.starts_with(&folder));
            paths.push(folder);
        }
        paths.sort();
        let unshared = found.repositories.iter().map(|own| own.join("info/attributes"));
        Hidden {
            ciphers: git::ciphers_in(found.attributes.into_iter().chain(unshared)),
            original: None,
            project: self.project,
            paths,
            doors: found.doors,
            repositories: found.repositories,
            links: found.links,
        }
    }

    fn search_project(&self, found: &mut Findings) {
        let start = Instant::now();
        found.pending.push_back(self.workspace.clone());
        found.pending.extend((self.project != self.workspace).then(|| self.project.clone()));
        while found.entries < ENTRY_LIMIT
            && start.elapsed() < TIME_LIMIT
            && let Some(folder) = found.pending.pop_front()
        {
            for entry in entries(&folder) {
                let name = entry.file_name();
                found.repositories.extend((name == ".git").then(|| entry.path()));
                found.attributes.extend((name == ".gitattributes").then(|| entry.path()));
                let Some(folder) = self.inspect(&entry, found) else { continue };
                if name == ".git" || folder == self.workspace || self.is_installation(&folder) {
                    continue;
                }
                let is_bulky = name.as_encoded_bytes().starts_with(b".") || BULKY.iter().any(|bulky| name == *bulky);
                if is_bulky {
                    found.pending.push_back(folder);
                } else {
                    found.pending.push_front(folder);
                }
            }
        }
        for folder in std::mem::take(&mut found.pending) {
            self.hide_around_essentials(&folder, &mut found.hidden);
        }
    }

    /// The top level of the folders above the project and of the projects beside it, and in the home folder the top two
    /// levels of each dot-folder.
    fn search_neighbours(&self, found: &mut Findings) {
        let is_shared = |folder: &Path| folder.components().count() <= 2;
        let above = self.project.ancestors().skip(1).filter(|folder| !is_shared(folder) && *folder != self.home);
        let mut folders: VecDeque<_> = [&*self.home].into_iter().chain(above).map(Path::to_owned).collect();
        let mut nearby = Findings::default();
        while nearby.entries < NEIGHBOUR_ENTRY_LIMIT
            && let Some(parent) = folders.pop_front()
        {
            for entry in entries(&parent).take(NEIGHBOUR_ENTRY_LIMIT) {
                let Some(folder) = self.inspect(&entry, &mut nearby) else { continue };
                let is_near = match folder.strip_prefix(&self.home) {
                    Ok(path) if path.as_os_str().as_encoded_bytes().starts_with(b".") => path.iter().count() <= 2,
                    Ok(path) if PERSONAL.iter().any(|name| path == Path::new(name)) => false,
                    _ => Some(&*parent) == self.project.parent(),
                };
                if is_near && folder != self.project && folder != self.home && folder.parent() == Some(&parent) {
                    folders.push_back(folder);
                }
            }
        }
        found.hidden.append(&mut nearby.hidden);
    }

    /// Notes the entry if it is a secret, and returns it if it is a folder to search.
    fn inspect(&self, entry: &DirEntry, found: &mut Findings) -> Option<PathBuf> {
        found.entries += 1;
        let (kind, name) = (entry.file_type().ok()?, entry.file_name());
        let name = name.to_string_lossy();
        if self.instructions.iter().any(|hidden| hidden.eq_ignore_ascii_case(&name)) {
            self.hide_around_essentials(&resolved(&entry.path()), &mut found.hidden);
            return None;
        }
        if kind.is_symlink() {
            return self.inspect_link(&entry.path(), &name, found);
        }
        // A folder called `.env` is a Python environment.
        let is_secret = if kind.is_dir() { is_secret_folder(&name) } else { is_secret_name(&name) };
        if is_secret {
            self.hide_around_essentials(&entry.path(), &mut found.hidden);
            return None;
        }
        kind.is_dir().then(|| entry.path())
    }

    fn inspect_link(&self, link: &Path, name: &str, found: &mut Findings) -> Option<PathBuf> {
        let target = dunce::canonicalize(link).ok()?;
        let is_outside = !target.starts_with(&self.project);
        let is_new = is_outside && !found.links.iter().any(|earlier| target.starts_with(earlier));
        if is_new {
            found.links.push(target.clone());
        }
        let is_secret = match target.is_dir() {
            true => is_secret_folder(name) || target.iter().any(|folder| is_secret_folder(&folder.to_string_lossy())),
            false => is_secret_name(name) || is_secret(&target),
        };
        if is_secret || is_outside {
            found.doors.push(link.to_owned());
        }
        if target.is_dir() && !is_secret {
            return is_new.then_some(target);
        }
        let is_system_certificate = self.is_installation(&target) && name.ends_with(".pem");
        if is_secret && !is_system_certificate && !target.starts_with("/dev") {
            self.hide_around_essentials(&target, &mut found.hidden);
        }
        None
    }

    /// Whether `path` is in one of the folders where programs live, and the project is not: the system's, and the
    /// dot-folders of the home folder. They are not searched in depth; `known` lists the secrets in them.
    fn is_installation(&self, path: &Path) -> bool {
        let first_name = |root: &Path| Some(path.strip_prefix(root).ok()?.iter().next()?.to_string_lossy());
        if path.starts_with(&self.home) {
            let name = first_name(&self.home).filter(|name| name.starts_with('.') || name == "Library");
            return name.is_some_and(|name| !self.workspace.starts_with(self.home.join(&*name)));
        }
        let root = Path::new("/");
        let name = first_name(root).filter(|name| SYSTEM.contains(&&**name));
        name.is_some_and(|name| !self.workspace.starts_with(root.join(&*name)))
    }

    fn is_needed(&self, path: &Path) -> bool {
        // A project may itself lie in a CLI's folder, and keeps its secrets there too.
        let applies = |needed: &Path| !(self.project.starts_with(needed) && path.starts_with(&self.project));
        self.needed.iter().any(|needed| path.starts_with(needed) && applies(needed))
    }

    fn holds_essentials(&self, folder: &Path) -> bool {
        let mut essentials = self.needed.iter().chain(&self.programs).chain([&self.workspace]);
        essentials.any(|essential| essential.starts_with(folder))
    }

    /// Hides `path`, or as much of it as the CLI can do without.
    fn hide_around_essentials(&self, path: &Path, hidden: &mut BTreeSet<PathBuf>) {
        if !self.holds_essentials(path) {
            hidden.insert(path.to_owned());
            return;
        }
        if self.needed.iter().chain(&self.programs).chain([&self.project, &self.workspace]).any(|kept| kept == path) {
            return;
        }
        // A program needs the folders beside its `bin`.
        let is_prefix = self.programs.contains(&path.join("bin"));
        for entry in entries(path) {
            if entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir() && !is_prefix) {
                self.hide_around_essentials(&entry.path(), hidden);
            }
        }
    }

    /// The deepest folder that holds most of what the fullest one does.
    fn most_crowded(&self, paths: &[PathBuf]) -> Option<PathBuf> {
        let mut counts = HashMap::<&Path, usize>::new();
        for folder in paths.iter().flat_map(|path| path.ancestors().skip(1)) {
            *counts.entry(folder).or_default() += 1;
        }
        counts.retain(|folder, count| *count > 1 && !self.holds_essentials(folder));
        let most = *counts.values().max()?;
        let crowded = counts.into_iter().filter(|(_, count)| *count * 2 > most).map(|(folder, _)| folder);
        crowded.max_by_key(|folder| (folder.components().count(), *folder)).map(Path::to_owned)
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
