<author lang="ar">
	<documents>
		<document><![CDATA[وش صار على مباراة الهلال يا شباب؟]]></document>
		<document><![CDATA[الجو في الرياض حار مرة وأبغى أطلع البر]]></document>
		<document><![CDATA[الحين الدوام خلص ونروح الاستراحة]]></document>
		<document><![CDATA[والله الحكم ما عنده سالفة]]></document>
	</documents>
</author>
