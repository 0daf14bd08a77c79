//! Compresses long answers on request, with the validators that RFC 9110 asks for.

use axum::{body::Body, middleware::map_response, response::Response, routing::MethodRouter};
use http::{
    Extensions, HeaderMap, HeaderValue, StatusCode, Version,
    header::{CONTENT_ENCODING, ETAG},
};
use tower_http::{CompressionLevel, compression::CompressionLayer};

/// `route`, with its answers gzipped for the clients that accept that.
pub(super) fn gzipped<S: Clone + Send + Sync + 'static>(route: MethodRouter<S>) -> MethodRouter<S> {
    // A 304 is treated like its 200, since it must have the same `ETag` and `Vary`.
    let has_content = |status: StatusCode, _: Version, _: &HeaderMap, _: &Extensions| {
        matches!(status, StatusCode::OK | StatusCode::NOT_MODIFIED)
    };
    let gzip =
        CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(has_content);
    route.route_layer(gzip).route_layer(map_response(weaken_tag))
}

/// A strong tag stands for exact bytes, and those of a gzip stream depend on how it was flushed.
async fn weaken_tag(mut response: Response) -> Response {
    if !response.headers().contains_key(CONTENT_ENCODING) {
        return response;
    }
    if let Some(tag) = response.headers_mut().get_mut(ETAG) {
        *tag = HeaderValue::from_bytes(&[b"W/", tag.as_bytes()].concat())
            .expect("a header stays valid after a prefix of letters");
    }
    if response.status() == StatusCode::NOT_MODIFIED {
        response.headers_mut().remove(CONTENT_ENCODING);
        *response.body_mut() = Body::empty();
    }
    response
}
