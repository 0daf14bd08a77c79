# From the repository's root: docker build -f deploy/Dockerfile -t commonplace .
ARG RUST_IMAGE=rust:1.95-bookworm
FROM ${RUST_IMAGE} AS build
WORKDIR /source
COPY . .
# A context that holds a binary named `commonplace` is packaged as it is.
RUN test -f commonplace || { cargo build --release --locked && cp target/release/commonplace .; }
RUN mkdir -p /image/bin && cp commonplace /image/bin/ \
    && cp --parents --dereference /etc/ssl/certs/ca-certificates.crt \
        $(ldd commonplace | grep -o '/[^ ]*') /image

# The binary, the libraries that it links and the public certificate authorities.
FROM scratch
COPY --from=build /image /
USER 65532:65532
EXPOSE 7777 7778 9464
ENTRYPOINT ["/bin/commonplace"]
