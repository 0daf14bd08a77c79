//! The overlays in `k8s/`, against a real API server and against the binary.

mod api_server;
mod network;
mod pod;

use std::{fs, os::unix::fs::symlink, path::Path};

use api_server::ApiServer;
use commonplace_harness::{Cli, Scratch};
use serde_json::{Value, json};

const OVERLAYS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/k8s/overlays");

#[tokio::test]
#[ignore = "needs etcd, kube-apiserver and kubectl"]
async fn every_overlay_is_admitted_as_restricted_and_fits_the_binary() {
    let api = ApiServer::start().await;
    let overlays: Vec<_> = fs::read_dir(OVERLAYS).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(overlays.len() >= 2);
    for overlay in overlays {
        let apply = ["apply", "--validate=strict", "--warnings-as-errors", "--output=json", "-k"];
        let applied: Value =
            serde_json::from_str(&api.kubectl(&apply).arg(&overlay).await.ok()).unwrap();
        let mut objects = applied["items"].as_array().unwrap().clone();
        let namespace = of_kind(&objects, "Namespace")[0]["metadata"]["name"].as_str().unwrap();
        let namespace = format!("--namespace={namespace}");

        let example = overlay.join("secrets.env.example");
        if example.exists() {
            let create =
                ["create", "secret", "generic", "commonplace", &namespace, "--output=json"];
            let secret = api.kubectl(&create).arg("--from-env-file").arg(example).await.ok();
            objects.push(serde_json::from_str(&secret).unwrap());
        }
        check_admission(&api, &namespace, &objects).await;
        network::check_policies(&objects);
        pod::check_services(&objects).await;
    }
}

#[tokio::test]
#[ignore = "needs kubectl"]
async fn a_component_takes_the_embed_service_out_of_any_overlay() {
    let dir = Scratch::default();
    // Kustomize takes only relative paths.
    symlink(Path::new(OVERLAYS).parent().unwrap(), dir.path().join("k8s")).unwrap();
    for overlay in fs::read_dir(OVERLAYS).unwrap() {
        let overlay = format!("k8s/overlays/{}", overlay.unwrap().file_name().display());
        let kustomization =
            json!({"resources": [overlay], "components": ["k8s/components/without-embed"]});
        fs::write(dir.path().join("kustomization.yaml"), kustomization.to_string()).unwrap();
        let built = Cli::of(Path::new("kubectl"), &["kustomize"]).dir(dir.path()).await.ok();
        assert!(built.contains("commonplace-search") && built.contains("COMMONPLACE_NATS_URL"));
        assert!(!built.contains("commonplace-embed") && !built.contains("COMMONPLACE_EMBED"));
    }
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects.iter().filter(|object| object["kind"] == kind).collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn named<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found =
        of_kind(objects, kind).into_iter().find(|object| object["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("there is no {kind} named {name}"))
}

/// Pod Security refuses pods only, so each template is offered as the pod that it would become.
async fn check_admission(api: &ApiServer, namespace: &str, objects: &[Value]) {
    api.kubectl(&["create", "serviceaccount", "default", namespace]).await.ok();
    let offer = |spec: &Value| {
        let pod =
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec});
        api.kubectl(&["create", "--dry-run=server", "-f", "-", namespace]).stdin(pod.to_string())
    };
    let workloads = [of_kind(objects, "Deployment"), of_kind(objects, "StatefulSet")].concat();
    for workload in &workloads {
        let mut spec = workload["spec"]["template"]["spec"].clone();
        if let Some(claim) =
            workload["spec"]["volumeClaimTemplates"][0]["metadata"]["name"].as_str()
        {
            spec["volumes"] =
                json!([{"name": claim, "persistentVolumeClaim": {"claimName": claim}}]);
        }
        offer(&spec).await.ok();
    }

    let mut as_root = workloads[0]["spec"]["template"]["spec"].clone();
    as_root["securityContext"] = json!({});
    assert!(offer(&as_root).await.failed().contains("violates PodSecurity \"restricted"));
}
