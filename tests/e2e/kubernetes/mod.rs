//! The overlays in `k8s/`, against a real API server and against the binary.

mod api_server;
mod pod;

use std::fs;

use api_server::ApiServer;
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
        pod::check_services(&objects).await;
    }
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects.iter().filter(|object| object["kind"] == kind).collect()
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
