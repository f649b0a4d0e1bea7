// Writes the objects. What a template must declare depends on its callers, and what they must pass
// on the template, so all is written again until a pass learns nothing new.
#include "argo/call.h"
#include "argo/fields.h"
#include "argo/names.h"
#include "argo/run.h"

// The most that a Pipeline allows. Argo has no limit, and a Pipeline's is 1 unless it says more.
enum { CONCURRENT_RUNS = 1000, MAX_PASSES = 2 * MAX_CALL_DEPTH };

static void set_head(const Site *site, const char *kind, const char *name, const Json *spec) {
    static const char *const KEPT[] = {"namespace", "labels", "annotations"};
    static const char *const OF_CLUSTER[] = {
        // which an object from kubectl get has
        "kubectl.kubernetes.io/last-applied-configuration", "workflows.argoproj.io/phase",
        "workflows.argoproj.io/completed", "workflows.argoproj.io/pod-name-format"};
    Arena *arena = site->arena;
    const Manifest *manifest = site->manifest;
    const Json *given = json_get(manifest->object, "metadata");
    Json *object = site->product->object;
    json_put_string(object, "apiVersion", PAWL_API_VERSION);
    json_put_string(object, "kind", kind);
    Json *metadata = json_edit_object(object, "metadata");
    const char *own = json_get_string(given, "name");
    bool is_whole = !text_is_empty(own) && own[strlen(own) - 1] != '-';
    if (name || is_whole)
        json_put_string(metadata, "name", text_or(name, own));
    else if (text_equal(kind, "Workflow"))
        json_put_string(metadata, "generateName", *manifest->name ? manifest->name : "workflow-");
    else
        json_put_string(metadata, "name", name_as_label(arena, manifest->name));
    json_put_string(metadata, KEPT[0], manifest->namespace);
    for (size_t i = 1; i < COUNT_OF(KEPT) - (name != NULL);
         i++) { // its notes are not about each part
        Json *entries = json_shallow_copy(arena, json_get(given, KEPT[i]));
        for (size_t j = 0; j < COUNT_OF(OF_CLUSTER); j++)
            json_remove(entries, OF_CLUSTER[j]);
        put_filled(metadata, KEPT[i], entries);
    }
    json_set(object, "spec", fields_in_order(arena, spec));
}

static Json *pipeline_spec(Arena *arena, const Json *definition) {
    Json *spec = json_new_object(arena);
    json_set_int(json_edit_object(spec, "concurrency"), "limit", CONCURRENT_RUNS);
    json_set(spec, "template", definition);
    return spec;
}

// A WorkflowTemplate's Pipeline has the first claim to a name. NULL if this one keeps its own.
static const char *other_name(const Site *site) {
    const Manifest *manifest = site->manifest;
    for (size_t i = 0; manifest->kind != ARGO_TEMPLATE && i < site->catalog->manifests.count; i++) {
        const Manifest *other = site->catalog->manifests.items[i];
        if (other->kind != ARGO_TEMPLATE || !other->has_run ||
            !text_equal(other->name, manifest->name))
            continue;
        const char *name = name_of_shared(site->arena, manifest->name,
                                          manifest->kind == ARGO_CRON ? "cron" : "cluster");
        site_warn(site_moved(site, "metadata.name"),
                  "a WorkflowTemplate has this name too, so this "
                  "becomes the Pipeline %s",
                  name);
        return name;
    }
    return NULL;
}

// A Workflow cannot be stored without its params, so one that needs -p is really a template.
static void write_workflow(const Site *site) {
    Json *definition = run_write(site);
    if (!json_get(definition, "requiredParams") || site->catalog->input->is_about_to_run) {
        set_head(site, "Workflow", NULL, definition);
        return;
    }
    set_head(site, "Pipeline", NULL, pipeline_spec(site->arena, definition));
    site_warn(site,
              "some params have no value, so this becomes a Pipeline; apply it, and start it "
              "with kubectl pawl run %s -p NAME=VALUE",
              name_in(json_get(site->product->object, "metadata")));
}

static void write_run(const Site *site) {
    Arena *arena = site->arena;
    const Manifest *manifest = site->manifest;
    if (manifest->kind == ARGO_WORKFLOW && manifest->only_gives_params) {
        Json *spec = json_new_object(arena);
        json_put_string(spec, "pipeline", manifest_base_name(manifest));
        put_filled(spec, "params", run_params_for_base(site));
        set_head(site, "Workflow", NULL, spec);
    } else if (manifest->kind == ARGO_WORKFLOW) {
        write_workflow(site);
    } else {
        Json *spec = pipeline_spec(arena, manifest->only_gives_params ? run_write_calling_base(site)
                                                                      : run_write(site));
        if (manifest->kind == ARGO_CRON)
            cron_write(site, spec);
        set_head(site, "Pipeline", other_name(site), spec);
    }
}

static void write_template(const Site *site, Template *template) {
    bool is_of_cluster = site->manifest->kind == ARGO_CLUSTER_TEMPLATE;
    site->product->template_field = template->field;
    site_keep_descriptions(site, template_inputs(template, "parameters"));
    if (template->placement == PLACED_SHARED) {
        set_head(site, is_of_cluster ? "ClusterStepTemplate" : "StepTemplate", template->pawl_name,
                 template_write_spec(site, template));
        return;
    }
    Json *spec = json_new_object(site->arena);
    json_set(spec, "template", run_write_recursive(site, template));
    set_head(site, "Pipeline", template->pawl_name, spec);
}

static Site site_of(Catalog *catalog, Manifest *manifest, ArgoProduct *product) {
    return (Site){catalog->arena,       catalog, manifest,
                  manifest->spec_field, product, .reach = REACH_RUN};
}

static void write_manifest(Catalog *catalog, Manifest *manifest) {
    Arena *arena = catalog->arena;
    Site whole =
        site_of(catalog, manifest, manifest->product ? manifest->product : &(ArgoProduct){0});
    if (json_type_of(manifest->spec) != JSON_OBJECT ||
        (!manifest->product && !manifest->templates.count)) {
        site_refuse(&whole, "must be an object with templates; check its indentation");
        return;
    }
    if (!manifest->product)
        fields_check(&whole, manifest->spec, FIELDS_OF_WORKFLOW);
    for (size_t i = 0; i < manifest->templates.count; i++) {
        Template *template = manifest->templates.items[i];
        Site site = site_of(catalog, manifest, template->product);
        if (template->product) {
            write_template(&site, template);
            VECTOR_PUSH(arena, &catalog->output.products, template->product);
        } else if (template->placement == PLACED_NOWHERE && template->pawl_name) {
            site_warn(site_moved(&whole, template->field),
                      "nothing calls %s, so it is left out; %s", template->name,
                      manifest_template(manifest, template->name) != template
                          ? "an earlier template has the same name"
                      : template_cannot_run(template)
                          ? "Argo could not run it either, as one of its steps lacks an artifact"
                          : "to keep it, convert a copy that has it as its entrypoint");
        }
    }
    if (manifest->product) {
        write_run(&whole);
        VECTOR_PUSH(arena, &catalog->output.products, manifest->product);
    }
}

static ArgoProduct *new_product(Arena *arena, const Manifest *manifest) {
    return arena_copy(arena, &(ArgoProduct){manifest->source, json_new_object(arena)},
                      sizeof(ArgoProduct));
}

static void run_pass(Catalog *catalog) {
    Arena *arena = catalog->arena;
    catalog->output = (ArgoOutput){0};
    catalog->reported = json_new_object(arena);
    catalog->has_learnt = false;
    for (size_t i = 0; i < catalog->manifests.count; i++) {
        Manifest *manifest = catalog->manifests.items[i];
        if (manifest->has_run || manifest->only_gives_params)
            manifest->product = new_product(arena, manifest);
        for (size_t j = 0; j < manifest->templates.count; j++) {
            Template *template = manifest->templates.items[j];
            if (template->placement == PLACED_SHARED || template->placement == PLACED_PIPELINE)
                template->product = new_product(arena, manifest);
        }
    }
    for (size_t i = 0; i < catalog->manifests.count; i++)
        write_manifest(catalog, catalog->manifests.items[i]);
}

static void report(Catalog *catalog, ArgoProduct *product, bool is_warning, const char *message) {
    product->has_failed |= !is_warning;
    VECTOR_PUSH(catalog->arena, &catalog->output.findings,
                (ArgoFinding){product->source, "metadata",
                              text_printable(catalog->arena, span_of(message)), is_warning});
}

const char *argo_product_title(Arena *arena, const ArgoProduct *product) {
    const Json *metadata = json_get(product->object, "metadata");
    return text_format(arena, "%s %s", text_or(json_get_string(product->object, "kind"), "object"),
                       text_or(json_get_string(metadata, "name"),
                               text_or(json_get_string(metadata, "generateName"), "")));
}

// Three of Argo's kinds become Pipelines, so names that were apart may now meet.
static void check_names(Catalog *catalog) {
    Arena *arena = catalog->arena;
    Json *seen = json_new_object(arena);
    for (size_t i = 0; i < catalog->output.products.count; i++) {
        ArgoProduct *product = catalog->output.products.items[i];
        const Json *metadata = json_get(product->object, "metadata");
        const char *title = argo_product_title(arena, product);
        const char *key =
            text_format(arena, "%s %s", title, text_or(json_get_string(metadata, "namespace"), ""));
        const Json *origin = catalog->input->objects[product->source];
        const Json *other = json_get(seen, key);
        bool are_alike =
            other && other != origin &&
            json_equal(json_get(other, "kind"), json_get(origin, "kind")) &&
            json_equal(json_path(other, "metadata.name"), json_path(origin, "metadata.name"));
        if (other && !text_starts_with(title, "Workflow "))
            report(catalog, product, are_alike,
                   text_format(arena,
                               "this gives a second %s, which would replace the first; rename one, "
                               "or convert them apart",
                               title));
        json_set(seen, key, origin);
    }
}

void argo_spread_failures(Arena *arena, ArgoOutput *output) {
    Catalog catalog = {arena, .output = *output};
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        for (size_t i = 0; i < output->products.count; i++) {
            ArgoProduct *product = output->products.items[i];
            for (size_t j = 0; !product->has_failed && j < product->needs.count; j++) {
                if (!product->needs.items[j]->has_failed)
                    continue;
                has_spread = true;
                report(&catalog, product, false,
                       text_format(arena, "%s needs %s, which has an error; mend that first",
                                   argo_product_title(arena, product),
                                   argo_product_title(arena, product->needs.items[j])));
            }
        }
    }
    *output = catalog.output;
}

ArgoOutput argo_convert(Arena *arena, const ArgoInput *input) {
    Catalog catalog = {arena, input};
    catalog_read(&catalog);
    catalog_place(&catalog);
    for (size_t pass = 0; pass == 0 || (catalog.has_learnt && pass < MAX_PASSES); pass++)
        run_pass(&catalog);
    check_names(&catalog);
    argo_spread_failures(arena, &catalog.output);
    return catalog.output;
}
