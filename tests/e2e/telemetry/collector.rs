//! Receives spans by OTLP over gRPC.

use std::sync::{Arc, Mutex};

use opentelemetry_proto::tonic::{
    collector::trace::v1::{
        ExportTraceServiceRequest, ExportTraceServiceResponse,
        trace_service_server::{TraceService, TraceServiceServer},
    },
    common::v1::any_value::Value,
    trace::v1::{ResourceSpans, Span},
};
use tonic::{
    Request, Response, Status,
    transport::{Server, ServerTlsConfig, server::TcpIncoming},
};

#[derive(Clone)]
pub(super) struct Collector {
    pub(super) url: String,
    received: Arc<Mutex<Vec<ResourceSpans>>>,
}

impl Collector {
    pub(super) fn start() -> Self {
        Self::start_with(None)
    }

    pub(super) fn start_with(tls: Option<ServerTlsConfig>) -> Self {
        commonplace_runtime::install_crypto();
        let (scheme, mut server) = match tls {
            Some(tls) => ("https", Server::builder().tls_config(tls).unwrap()),
            None => ("http", Server::builder()),
        };
        let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let url = format!("{scheme}://{}", incoming.local_addr().unwrap());
        let collector = Self { url, received: Arc::default() };
        let service = TraceServiceServer::new(collector.clone());
        tokio::spawn(server.add_service(service).serve_with_incoming(incoming));
        collector
    }

    /// Every span so far, with the name of the service that sent it.
    pub(super) fn spans(&self) -> Vec<(String, Span)> {
        let mut spans = Vec::new();
        for batch in self.received.lock().unwrap().iter() {
            let attributes = &batch.resource.as_ref().unwrap().attributes;
            let name = attributes.iter().find(|attribute| attribute.key == "service.name").unwrap();
            let Some(Value::StringValue(service)) = name.value.clone().unwrap().value else {
                panic!("a service's name is text");
            };
            let its = batch.scope_spans.iter().flat_map(|scope| &scope.spans);
            spans.extend(its.map(|span| (service.clone(), span.clone())));
        }
        spans
    }

    /// Every field of everything received.
    pub(super) fn dump(&self) -> String {
        format!("{:?}", self.received.lock().unwrap())
    }
}

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        self.received.lock().unwrap().extend(request.into_inner().resource_spans);
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}
