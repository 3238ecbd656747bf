# One image for the scheduler, the web app, Prefect and MLflow. Build it from the repository's root.
FROM python:3.11-slim-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends g++ && python -m venv /opt/revalue
WORKDIR /source
COPY constraints.txt ./
COPY scripts scripts
RUN sh scripts/install-isotree.sh /opt/revalue/bin/python /tmp/wheels
COPY . .
ARG EXTRAS=servers,cluster
RUN /opt/revalue/bin/python -m pip install --no-cache-dir -c constraints.txt ".[$EXTRAS]"

FROM python:3.11-slim-bookworm
# Docker's default profile denies Chromium the namespaces for its own sandbox, so the container stands in for it.
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium chromium-driver curl libgomp1 tini \
    && rm -rf /var/lib/apt/lists/* \
    && echo 'export CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox"' >/etc/chromium.d/container \
    && useradd --uid 1000 --create-home revalue \
    && install -d -o revalue /data
COPY --from=build /opt/revalue /opt/revalue
ENV PATH=/opt/revalue/bin:$PATH REVALUE_HOME=/data
USER revalue
WORKDIR /data
ENTRYPOINT ["tini", "--"]
CMD ["revalue", "schedule"]
