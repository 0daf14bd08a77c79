# From the repository's root: docker build -f deploy/Dockerfile -t commonplace .
ARG RUST_IMAGE=rust:1.100-bookworm

# The default embedding model, all-MiniLM-L6-v2 (Apache 2.0), where the embed service looks for it.
# The hashes are those in services/embed/src/model/hub.rs, which checks them again at each start.
FROM ${RUST_IMAGE} AS model
ARG HF_ENDPOINT=https://huggingface.co
ENV MODEL=Xenova/all-MiniLM-L6-v2
WORKDIR /cache/commonplace/models/${MODEL}
ADD ${HF_ENDPOINT}/${MODEL}/resolve/main/tokenizer.json ./
ADD ${HF_ENDPOINT}/${MODEL}/resolve/main/onnx/model_quantized.onnx onnx/
RUN printf '%s  %s\n' \
        da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0 tokenizer.json \
        afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1 onnx/model_quantized.onnx \
    | sha256sum --check --strict && chmod -R a+rX /cache

FROM ${RUST_IMAGE} AS build
WORKDIR /source
COPY . .
# A context that holds a binary named `commonplace` is packaged as it is.
RUN test -f commonplace || { cargo build --release --locked && cp target/release/commonplace .; }
RUN mkdir -p /image/bin && cp commonplace /image/bin/ \
    && cp --parents --dereference /etc/ssl/certs/ca-certificates.crt \
        $(ldd commonplace | grep -o '/[^ ]*') /image

# The model, the binary, the libraries that it links and the public certificate authorities.
FROM scratch
COPY --from=model /cache /cache
COPY --from=build /image /
ENV XDG_CACHE_HOME=/cache
USER 65532:65532
EXPOSE 7777 7778 9464
ENTRYPOINT ["/bin/commonplace"]
