use std::io;
use std::mem::ManuallyDrop;
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use win32job::{ExtendedLimitInfo, Job};

use super::{KILLED, SWEEP_LIMIT};

/// Windows ends what is in a job object when its last handle closes.
pub struct Descendants {
    /// Holds us, and so all our descendants. It stays open until we exit, however that happens.
    everything: ManuallyDrop<Job>,
    /// Holds the program's tree alone, so that we outlive it and can delete the files that it had open.
    program: Job,
}

impl Descendants {
    pub fn adopt() -> io::Result<Self> {
        let job = || Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close());
        let everything = ManuallyDrop::new(job()?);
        everything.assign_current_process()?;
        Ok(Self { everything, program: job()? })
    }

    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        let child = command.spawn()?;
        // It may have ended already. Whatever this misses ends when we do.
        let _ = self.program.assign_process(child.as_raw_handle() as isize);
        Ok(child)
    }

    pub fn wait_for(mut child: Child) -> u8 {
        child.wait().ok().and_then(|status| status.code()?.try_into().ok()).unwrap_or(KILLED)
    }

    /// Windows has no polite signal to send.
    pub fn ask_to_stop(&self, _program: u32) -> bool {
        false
    }

    pub fn kill_all(self, _program: u32) {
        drop(self.program);
        let start = Instant::now();
        while start.elapsed() < SWEEP_LIMIT && self.everything.query_process_id_list().is_ok_and(|ids| ids.len() > 1) {
            thread::sleep(Duration::from_millis(1));
        }
    }
}
