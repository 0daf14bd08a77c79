//! A real kube-apiserver on loopback, with no nodes behind it.

use std::{fs, path::Path};

use commonplace_harness::{Authority, Cli, Port, Process, Scratch, Signal, eventually};

pub(super) struct ApiServer {
    _processes: [Process; 2],
    _other_ports: [Port; 2],
    port: Port,
    token: String,
    authority: Authority,
    dir: Scratch,
}

impl ApiServer {
    pub(super) async fn start() -> Self {
        let (dir, authority) = (Scratch::default(), Authority::default());
        let [port, clients, peers] = [(); 3].map(|()| Port::claim().unwrap());
        let spawn = |program: &str, arguments: String| {
            let arguments: Vec<_> = arguments.split_whitespace().collect();
            let command = Cli::of(Path::new(program), &arguments).dir(dir.path()).into_command();
            Process::spawn(program, command, &dir.path().join(program), Signal::KILL).unwrap()
        };

        let (store, peer) = (format!("http://{}", clients.address()), peers.address());
        let etcd = spawn(
            "etcd",
            format!(
                "--listen-client-urls={store} --advertise-client-urls={store}
                 --listen-peer-urls=http://{peer}"
            ),
        );
        let token = format!("{:x}", rand::random::<u128>());
        fs::write(dir.path().join("tokens"), format!("{token},test,1,system:masters\n")).unwrap();
        let identity = authority.issue("127.0.0.1");
        let (certificate, key, number) =
            (identity.certificate, identity.key, port.address().port());
        let mut server = spawn(
            "kube-apiserver",
            format!(
                "--etcd-servers={store} --bind-address=127.0.0.1 --secure-port={number}
                 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
                 --tls-cert-file={certificate} --tls-private-key-file={key}
                 --token-auth-file=tokens --authorization-mode=RBAC
                 --service-account-issuer=test --service-account-key-file={certificate}
                 --service-account-signing-key-file={key} --service-cluster-ip-range=10.96.0.0/24"
            ),
        );
        server.await_ready(|server| server.output().contains("Serving securely")).unwrap();

        let (_processes, _other_ports) = ([server, etcd], [clients, peers]);
        let api = Self { _processes, _other_ports, port, token, authority, dir };
        let ready = async || api.kubectl(&["get", "--raw", "/readyz"]).await.code == Some(0);
        eventually("the API server is ready", ready).await;
        api
    }

    pub(super) fn kubectl(&self, arguments: &[&str]) -> Cli {
        let server = format!("--server=https://{}", self.port.address());
        let authority = format!("--certificate-authority={}", self.authority.certificate);
        let connection = [&server, &authority, "--token", &self.token];
        Cli::of(Path::new("kubectl"), &[&connection, arguments].concat())
            // Keeps the developer's own clusters out of reach.
            .env("KUBECONFIG", self.dir.path().join("none"))
            .env("HOME", self.dir.path())
    }
}
