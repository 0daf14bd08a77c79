# Added to compose.yaml, this leaves out the embed service, so that every search goes by words.
services:
  embed:
    deploy:
      replicas: 0

  search:
    environment:
      COMMONPLACE_EMBED_URL:
