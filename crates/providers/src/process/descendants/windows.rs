use std::io;
use std::process::{Child, Command};

use win32job::{ExtendedLimitInfo, Job};

use super::KILLED;

pub struct Descendants;

impl Descendants {
    /// Joins a job object, as all our descendants then do. Its only handle stays open until we exit, however that
    /// happens, and Windows then ends whatever is still in the job.
    pub fn adopt() -> io::Result<Self> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        job.assign_current_process()?;
        std::mem::forget(job);
        Ok(Self)
    }

    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        command.spawn()
    }

    pub fn wait_for(mut child: Child) -> u8 {
        child.wait().ok().and_then(|status| status.code()?.try_into().ok()).unwrap_or(KILLED)
    }

    /// Windows has no polite signal to send.
    pub fn ask_to_stop(&self, _program: u32) -> bool {
        false
    }

    /// Our exit, which comes next, does it.
    pub fn kill_all(self, _program: u32) {}
}
