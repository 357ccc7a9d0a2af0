//! The store on a thread of its own, so that a slow disk never holds up a model call.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use deliberation_store::damage::{self, Identity};
use deliberation_store::{Error, Store};
use parking_lot::Mutex;
use tokio::sync::oneshot;

type Job = Box<dyn FnOnce(&mut Keeper) + Send>;
type Notices = Arc<Mutex<Vec<String>>>;

pub struct Recorder {
    folder: PathBuf,
    notices: Notices,
    worker: Mutex<Option<(Sender<Job>, JoinHandle<()>)>>,
}

impl Recorder {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, notices: Notices::default(), worker: Mutex::default() }
    }

    /// Jobs run in the order given, whether or not their result is awaited.
    pub fn submit<T: Send + 'static, Work>(&self, work: Work) -> Pending<T>
    where
        Work: FnOnce(&mut Store) -> Result<T, Error> + Send + 'static,
    {
        let (reply, result) = oneshot::channel();
        self.queue(Box::new(move |keeper| drop(reply.send(keeper.run(work)))));
        Pending(result)
    }

    /// For work that nobody waits for. It is tried again later, so its failure is no news.
    pub fn submit_with_notices(&self, work: impl FnOnce(&mut Store) -> Result<Vec<String>, Error> + Send + 'static) {
        self.queue(Box::new(move |keeper| keeper.run(work).into_iter().for_each(|notices| keeper.tell(notices))));
    }

    /// Takes its turn among the jobs, but needs no store. It may give a notice.
    pub fn chore(&self, chore: impl FnOnce() -> Option<String> + Send + 'static) {
        self.queue(Box::new(move |keeper| keeper.tell(chore())));
    }

    /// What the user has not yet been told.
    pub fn notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }

    pub fn close(&self) {
        if let Some((jobs, thread)) = self.worker.lock().take() {
            drop(jobs);
            let _ = thread.join();
        }
    }

    fn queue(&self, job: Job) {
        let mut worker = self.worker.lock();
        let (jobs, _) = worker.get_or_insert_with(|| {
            let (jobs, queue) = mpsc::channel::<Job>();
            let mut keeper = Keeper { folder: self.folder.clone(), notices: Arc::clone(&self.notices), open: None };
            (jobs, thread::spawn(move || queue.into_iter().for_each(|job| job(&mut keeper))))
        });
        // If the thread is gone, the dropped reply says so.
        let _ = jobs.send(job);
    }
}

pub struct Pending<T>(oneshot::Receiver<Result<T, Error>>);

impl<T> Pending<T> {
    pub async fn done(self) -> Result<T, Error> {
        self.0.await.unwrap_or_else(|_| Err(io::Error::other("its thread stopped").into()))
    }
}

struct Keeper {
    folder: PathBuf,
    notices: Notices,
    open: Option<Store>,
}

impl Keeper {
    fn run<T>(&mut self, work: impl FnOnce(&mut Store) -> Result<T, Error>) -> Result<T, Error> {
        // A store that would not open is tried again by the next job.
        let store = self.open.take().filter(Store::is_current).map_or_else(|| self.connect(), Ok)?;
        let store = self.open.insert(store);
        match (work(store), store.identity.clone()) {
            (Err(error), Some(identity)) if error.is_damage() => {
                Err(Error::Refused(self.set_aside(&identity, &error)?))
            }
            (result, _) => result,
        }
    }

    fn connect(&self) -> Result<Store, Error> {
        match (Identity::of(&self.folder), Store::open(&self.folder)) {
            (Some(identity), Err(error)) if error.is_damage() => {
                self.set_aside(&identity, &error)?;
                Store::open(&self.folder)
            }
            (_, opened) => opened,
        }
    }

    fn set_aside(&self, identity: &Identity, error: &Error) -> io::Result<String> {
        let aside = damage::set_aside(&self.folder, identity)?.unwrap_or_else(|| self.folder.clone());
        let notice =
            format!("the store was damaged ({error}) and is set aside in {}; a new one is begun", aside.display());
        self.tell([notice.clone()]);
        Ok(notice)
    }

    fn tell(&self, notices: impl IntoIterator<Item = String>) {
        let mut all = self.notices.lock();
        all.extend(notices);
        all.dedup();
    }
}
