FROM python:3.14-slim

# Such as "milvus,ray".
ARG EXTRAS=""
RUN --mount=target=/source pip install --no-cache-dir -c /source/constraints.txt "/source${EXTRAS:+[$EXTRAS]}"

# Without the last file, a Ray head asks the clouds' metadata addresses where it is, even with its statistics off.
RUN useradd --create-home --uid 1000 pincite \
    && install -d -o pincite /store /models \
    && echo "{}" > /home/pincite/ray_bootstrap_config.yaml

USER pincite
WORKDIR /home/pincite
ENV PINCITE_STORE=/store HF_HOME=/models
EXPOSE 8787
CMD ["pincite", "serve", "--host", "0.0.0.0"]
