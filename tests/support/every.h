/* Every registered element, so that a new one meets the common trials without being listed. */
#pragma once

#include "tests/support/rig.h"

static inline bool has_property(GstPluginFeature *feature, const char *name) {
  g_autoptr(GstElement) element = gst_element_factory_create(GST_ELEMENT_FACTORY(feature), NULL);
  return g_object_class_find_property(G_OBJECT_GET_CLASS(gst_object_ref_sink(element)), name);
}

/* Descriptions from gray to gray, with "@" for the backend. The simulator cannot run graycustom. */
static inline GStrv every_element(bool with_custom) {
  g_autoptr(GStrvBuilder) all = g_strv_builder_new();
  GList *features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "cudagray");
  fail_unless(features);
  features = g_list_sort(features, gst_plugin_feature_rank_compare_func);
  for (GList *feature = features; feature; feature = feature->next) {
    const char *name = GST_OBJECT_NAME(feature->data);
    const bool reads_kept = has_property(feature->data, "with"); /* it gets one unlike its input */
    g_autofree char *plain = g_strconcat(
        reads_kept ? "graykeep @ ! grayfilter @ threshold=99 ! " : "", name, " @", NULL);
    if (gst_element_factory_get_num_pad_templates(feature->data) != 2) /* it is no filter */
      continue;
    if (g_str_equal(name, "grayunpack")) /* it takes no picture, so its suite has its own trials */
      continue;
    if (g_str_equal(name, "graytoyuv"))
      g_strv_builder_add(all, "graytoyuv @ ! capsfilter caps=video/x-raw ! grayfromyuv @");
    else if (g_str_equal(name, "graycolor"))
      g_strv_builder_add(all, "graycolor @ draw=saturated ! capsfilter "
                              "caps=video/x-raw,format=NV12,colorimetry=bt709 ! grayfromyuv @");
    else if (g_str_equal(name, "graygate")) /* it needs results, and the trials need every frame */
      g_strv_builder_add(all, "graykeep @ ! grayblobs @ ! graygate @ when=count>=0");
    else if (g_str_equal(name, "graydefects"))
      g_strv_builder_add(all, "graydefects @ pixels=0,0 threshold=40");
    else if (g_str_equal(name, "graymath"))
      g_strv_builder_add(all, "graymath @ op=absdiff value=100 scale=0.7");
    else if (g_str_equal(name, "graycrop"))
      g_strv_builder_add(all, "graycrop @ video-direction=90r");
    else if (g_str_equal(name, "graywarp"))
      g_strv_builder_add(all, "graywarp @ matrix=1,0.1,2,0,0.9,1,0.0001,0,1");
    else if (g_str_equal(name, "grayresize"))
      g_strv_builder_add(all, "grayresize @ ! capsfilter caps=video/x-raw,width=53,height=17");
    else if (g_str_equal(name, "graycustom") && with_custom)
      g_strv_builder_add(all, "graycustom @ expression=in(x+1,y)/2");
    else if (!g_str_equal(name, "graycustom") && !g_str_equal(name, "grayfromyuv"))
      g_strv_builder_add(all, plain);
  }
  gst_plugin_feature_list_free(features);
  return g_strv_builder_end(all);
}

/* Those, and for trials that take any number of outputs, each way to skip some. */
static inline GStrv every_stream(void) {
  g_autoptr(GStrvBuilder) all = g_strv_builder_new();
  g_auto(GStrv) elements = every_element(false);
  for (GStrv element = elements; *element; element++) {
    g_strv_builder_add(all, *element);
    g_autofree char *name = g_strndup(*element, strcspn(*element, " "));
    g_autoptr(GstPluginFeature) feature = gst_registry_lookup_feature(gst_registry_get(), name);
    for (int step = 0; step <= 2 && has_property(feature, "step"); step += 2) {
      g_autofree char *skipping = g_strdup_printf("%s step=%d", *element, step);
      g_strv_builder_add(all, skipping);
    }
  }
  g_strv_builder_add(all, "grayblobs @ ! graygate @ when=count==0 before=2 after=1");
  return g_strv_builder_end(all);
}

/* The caller frees it. */
static inline char *on_cpu(const char *description) {
  GString *text = g_string_new(description);
  g_string_replace(text, "@", "backend=cpu n-threads=1", 0);
  return g_string_free(text, FALSE);
}
