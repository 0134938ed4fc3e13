{{- /* The API server drops the fields that an outdated CRD lacks, and says nothing. */ -}}
{{- if .Values.crds.check }}
{{- $stale := list }}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- $live := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- if $live }}
{{- if ne (toJson $live.spec.versions) (toJson $crd.spec.versions) }}
{{- $stale = append $stale $crd.metadata.name }}
{{- end }}
{{- else if and $.Release.IsUpgrade (lookup "v1" "Namespace" "" $.Release.Namespace) }}
{{- $stale = append $stale $crd.metadata.name }}
{{- end }}
{{- end }}
{{- if $stale }}
{{- fail (print "these CRDs are not this version's: " (join ", " $stale) ". Helm does not upgrade CRDs, so first run: kubectl apply --server-side --force-conflicts -f crds/") }}
{{- end }}
{{- end }}
