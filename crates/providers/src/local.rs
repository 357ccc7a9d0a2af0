//! Which addresses are this machine's own.

use url::{Host, Url};

/// Whether the URL names this machine. Servers print `0.0.0.0` as their address, and users paste it.
pub fn is_local(url: &Url) -> bool {
    let address: std::net::IpAddr = match url.host() {
        Some(Host::Domain(name)) => return name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.to_canonical(),
        None => return false,
    };
    address.is_loopback() || address.is_unspecified()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_local() {
        let local = |host: &str| is_local(&Url::parse(&format!("http://{host}/v1")).unwrap());
        for host in ["localhost:1", "LOCALHOST.", "a.localhost", "127.8.0.1", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]"]
        {
            assert!(local(host), "{host}");
        }
        for host in ["localhost.example.com", "127.0.0.1.example.com", "notlocalhost", "192.0.2.1"] {
            assert!(!local(host), "{host}");
        }
    }
}
