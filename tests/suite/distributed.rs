//! The scripts under `pipelines/distributed/`, run with GNU parallel against an `sshd` on loopback.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::Path,
    thread,
    time::Duration,
};

use forge_process::Group;

use crate::support::{Repo, project_path};

/// A directory's name that a shell or parallel would split, expand or run.
const COPY: &str = "a copy {} {#} {=die=} $(exit 1) 'é'";

/// Stands before a tool on the hosts' path. It notes each call, and what is in `../trouble` runs first.
const WRAPPER: &str = r#"#!/bin/bash
cd "$HOME"; PATH=${PATH#*:}; tool=${0##*/}
echo >> jobs; call=$(wc -l < jobs); source trouble; exec "$tool" "$@""#;

/// Two hosts, `one` and `two`, that are one server. Their home is beside the repository, and has a copy of it.
pub struct Hosts<'a> {
    repo: &'a Repo,
    _server: Group,
}

impl<'a> Hosts<'a> {
    pub fn start(repo: &'a Repo, tool: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (base, tools) = (repo.outside(""), Path::new(env!("CARGO_BIN_EXE_forge-scan")).parent().unwrap());
        let (base, tools) = (base.display(), tools.display());
        let server = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {base}key\nAuthorizedKeysFile {base}key.pub\nStrictModes no\n\
             PidFile none\nUsePAM no\nPasswordAuthentication no\nSetEnv HOME={base} PATH={base}bin:{tools}:/usr/bin:/bin\n"
        );
        let client = format!(
            "HostName 127.0.0.1\nPort {port}\nIdentityFile {base}key\nIdentitiesOnly yes\nBatchMode yes\n\
             StrictHostKeyChecking accept-new\nUserKnownHostsFile {base}known\nLogLevel ERROR\n"
        );
        for (name, text) in [("sshd", &*server), ("ssh", &client), (&format!("bin/{tool}"), WRAPPER), ("trouble", "")] {
            repo.write(repo.outside(name), text);
        }
        repo.write(repo.outside("copy-name"), COPY);
        repo.sh(r#"chmod +x ../bin/*; ssh-keygen -q -t ed25519 -N '' -f ../key; cp -r . "../$(< ../copy-name)""#).ok();
        let mut sshd = repo.command("/usr/sbin/sshd");
        sshd.args(["-D", "-E", "../sshd.log", "-f", "../sshd"]);
        let _server = Group::spawn(sshd, None).unwrap();
        let mut attempts = (0..600).map(|_| thread::sleep(Duration::from_millis(50)));
        assert!(attempts.any(|()| TcpStream::connect(("127.0.0.1", port)).is_ok()), "sshd does not listen");
        Self { repo, _server }
    }

    /// The command line that runs a script on the hosts, with `$copy` set.
    pub fn script(&self, name: &str, hosts: &str, arguments: &str) -> String {
        let script = project_path("pipelines/distributed").join(name);
        let setting = r#"copy=$(< ../copy-name); export PARALLEL_SSH="ssh -F $PWD/../ssh""#;
        format!("{setting}; '{}' {hosts} {arguments}", script.display())
    }

    fn have_trouble(&self, script: &str) {
        self.repo.write(self.repo.outside("trouble"), script);
    }

    pub fn calls(&self) -> usize {
        fs::read(self.repo.outside("jobs")).unwrap().len()
    }
}

#[test]
#[ignore = "needs GNU parallel and sshd"]
fn a_sharded_map_equals_the_local_one_and_resumes() {
    let repo = Repo::sample();
    let hosts = Hosts::start(&repo, "forge-parse");
    let local = repo.sh("forge-scan | forge-parse | forge-link").ok();
    let map = |names| hosts.script("map", names, r#""$copy" 5"#);
    assert_eq!(repo.sh(&map("1/one,1/two")).ok(), local);
    assert_eq!(hosts.calls(), 5);

    hosts.have_trouble(r#"if ((call == 7)); then "$tool" "$@" | head -n 3; kill -KILL 0; fi"#);
    let run = repo.sh(&map("1/one"));
    run.fails(2, &["repeat the command"]);
    assert_eq!(run.stdout, "");
    assert_eq!(repo.sh(&map("1/one,1/two")).ok(), local);
    assert_eq!(hosts.calls(), 11);

    // This time the coordinator dies, while its third job runs.
    hosts.have_trouble("if ((call == 14)); then kill -KILL -- -$(< coordinator); fi");
    repo.sh(&format!("set -m; ({}) & echo $! > ../coordinator; wait $!", map("1/one"))).fails(137, &[]);
    assert_eq!(repo.sh(&map("1/one,1/two")).ok(), local);
    assert_eq!(hosts.calls(), 17);

    repo.write("new.ts", "export const one = 1");
    repo.sh(&map("2/one")).fails(2, &["new.ts"]);
}
