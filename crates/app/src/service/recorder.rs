//! The store on a thread of its own, so that a slow disk never holds up a model call.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use deliberation_store::{Error, Store};
use tokio::sync::oneshot;

type Job = Box<dyn FnOnce(Result<&mut Store, Error>) + Send>;

pub struct Recorder {
    folder: PathBuf,
    worker: Mutex<Option<(Sender<Job>, JoinHandle<()>)>>,
}

impl Recorder {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, worker: Mutex::default() }
    }

    /// Jobs run in the order given, whether or not their result is awaited.
    pub fn submit<T: Send + 'static, Work>(&self, work: Work) -> Pending<T>
    where
        Work: FnOnce(&mut Store) -> Result<T, Error> + Send + 'static,
    {
        let (reply, result) = oneshot::channel();
        let job: Job = Box::new(move |store| drop(reply.send(store.and_then(work))));
        let mut worker = self.worker.lock().unwrap_or_else(PoisonError::into_inner);
        let (jobs, _) = worker.get_or_insert_with(|| start(self.folder.clone()));
        // If the thread is gone, the dropped reply says so.
        let _ = jobs.send(job);
        Pending(result)
    }

    pub fn close(&self) {
        if let Some((jobs, thread)) = self.worker.lock().unwrap_or_else(PoisonError::into_inner).take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}

pub struct Pending<T>(oneshot::Receiver<Result<T, Error>>);

impl<T> Pending<T> {
    pub async fn done(self) -> Result<T, Error> {
        self.0.await.unwrap_or_else(|_| Err(io::Error::other("its thread stopped").into()))
    }
}

fn start(folder: PathBuf) -> (Sender<Job>, JoinHandle<()>) {
    let (jobs, queue) = mpsc::channel::<Job>();
    let thread = thread::spawn(move || {
        let mut open = None;
        for job in queue {
            // A store that would not open is tried again by the next job.
            job(open.take().map_or_else(|| Store::open(&folder), Ok).map(|store| open.insert(store)));
        }
    });
    (jobs, thread)
}
