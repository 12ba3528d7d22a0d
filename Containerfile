# Any image with Node.js 20.19 or newer, a shell and chroot will do. Building from a checkout also needs npm.
ARG BASE_IMAGE=node:24-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY . .
# The installed package holds the bundle and no sources.
RUN if [ -d cli ]; then npm ci --ignore-scripts && npm run build; fi

FROM ${BASE_IMAGE}
COPY --from=build /src/package.json /src/LICENSE /opt/mcfg/
COPY --from=build /src/manifests /opt/mcfg/manifests
COPY --from=build /src/dist /opt/mcfg/dist
# The DaemonSet overrides this; the controller and the server need no privilege.
USER 65532:65532
ENTRYPOINT ["node", "/opt/mcfg/dist/mcfg.js"]
CMD ["--help"]
