# build.sh compiles the program first. It is static, so the image needs nothing else.
FROM scratch
COPY bin/orders /bin/orders
USER 65534
CMD ["/bin/orders"]
