# A private CA, trusted with no reboot. Put your own in: this one's key was thrown away.
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 50-private-ca
  labels: { machineconfiguration.openshift.io/role: worker }
spec:
  host:
    trustedCAs:
      - name: example
        text: |
          -----BEGIN CERTIFICATE-----
          MIIBWzCCAQ2gAwIBAgIUacx9f9SApawBH6H6Afz4oU2xyWgwBQYDK2VwMBUxEzAR
          BgNVBAMMCkV4YW1wbGUgQ0EwHhcNMjcwMTAxMTAyNDIxWhcNNDYxMjI3MTAyNDIx
          WjAVMRMwEQYDVQQDDApFeGFtcGxlIENBMCowBQYDK2VwAyEACRbO3wnmZC9sYUYO
          d0uBu4m22htVTEkWVgHOnnpj1n6jbzBtMB0GA1UdDgQWBBTdrQOEfTli0lh1ADGG
          QZ4L5tyNuDAfBgNVHSMEGDAWgBTdrQOEfTli0lh1ADGGQZ4L5tyNuDAPBgNVHRMB
          Af8EBTADAQH/MBoGA1UdHgEB/wQQMA6gDDAKggguZXhhbXBsZTAFBgMrZXADQQCr
          n65NTaKY8gzpin/bD4wyZYSF22puVpd85pyRdJ5mm9HVoGhwWfU36OfKJqCxojiZ
          vh6/SDlR1Kw8QuL+fRcP
          -----END CERTIFICATE-----
